// A qemu plugin. Whenever the guest calls getppid, it prints how many instructions have run.
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

// Debian ships no header for version 1 of the interface.
struct qemu_plugin_tb;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb*);
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb*, int operation, void* sum,
                                              uint64_t term);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct qemu_plugin_tb*));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*)());

enum { kAdd = 0, kGetppid = 173 };
int qemu_plugin_version = 1;
static uint64_t count;

static void on_translation(uint64_t id, struct qemu_plugin_tb* block) {
  qemu_plugin_register_vcpu_tb_exec_inline(block, kAdd, &count, qemu_plugin_tb_n_insns(block));
}

static void on_call(uint64_t id, unsigned core, int64_t number) {
  if (number == kGetppid) fprintf(stderr, "instructions %" PRIu64 "\n", count);
}

int qemu_plugin_install(uint64_t id) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_call);
  return 0;
}
