// A validated program for one input size, ready to run.
#pragma once

#include <atomic>
#include <mutex>

#include "nn/layout.h"

namespace edge::nn {

constexpr int kMaxThreads = 256;

// One of the caller's arrays: a batch of images.
struct Batch {
  View first;
  ptrdiff_t image_stride;
};

class Plan {
 public:
  // Throws std::invalid_argument if a run could go wrong, and std::length_error if it is too large.
  Plan(std::vector<Tensor> tensors, const std::vector<Step>& steps, const Kernels& kernels, int threads);

  // `arrays` are the caller's tensors in order, and must have their shapes and types.
  void run(const std::vector<Batch>& arrays, size_t images);

  const std::vector<Tensor>& tensors() const { return tensors_; }
  bool writes(int tensor) const { return written_[tensor]; }
  size_t stage_count() const { return layout_.stages.size(); }
  size_t bytes() const { return budget_.spent(); }

 private:
  // Some rows of one stage.
  struct Band {
    int stage, first_row, end_row;
    size_t bands_before_stage;
  };

  struct Worker {
    Buffer rows, scratch;
    std::vector<View> views;     // One for each tensor.
    std::vector<View> operands;  // The inputs of the node that is running.
  };

  void check_order(const Step& step);
  void add_worker();
  void cut_bands(int threads);
  void work(Worker& worker, const std::vector<Batch>& arrays, size_t images);
  void run_band(Worker& worker, const Band& band) const;

  std::vector<Tensor> tensors_;
  std::vector<int> callers_;
  std::vector<bool> written_;
  std::vector<Node> nodes_;
  Budget budget_;
  Layout layout_;
  Buffer arena_;
  std::vector<Worker> workers_;
  std::vector<Band> bands_;

  std::mutex running_;
  std::atomic<size_t> claimed_{0}, finished_{0};
};

}  // namespace edge::nn
