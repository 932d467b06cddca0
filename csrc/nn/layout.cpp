#include "nn/layout.h"

#include <algorithm>

namespace edge::nn {
namespace {

// Hands out the lowest gap that is free for the whole of a lifetime. Lifetimes must begin in order.
class Arena {
 public:
  size_t take(size_t bytes, int first_use, int last_use) {
    bytes = round_up(bytes + kSlackBytes, kCacheLine);
    const auto expired = [&](const Lease& lease) { return lease.last_use < first_use; };
    leases_.erase(std::remove_if(leases_.begin(), leases_.end(), expired), leases_.end());
    size_t offset = 0;
    auto next = leases_.begin();
    for (; next != leases_.end() && next->offset < offset + bytes; ++next) offset = next->end;
    leases_.insert(next, {offset, offset + bytes, last_use});
    bytes_ = std::max(bytes_, offset + bytes);
    if (bytes_ > kPlanLimitBytes) Budget().spend(bytes_);
    return offset;
  }

  size_t bytes() const { return bytes_; }

 private:
  struct Lease {
    size_t offset, end;
    int last_use;
  };
  std::vector<Lease> leases_;  // By offset.
  size_t bytes_ = 0;
};

std::vector<Stage> fuse(const std::vector<Tensor>& tensors, const std::vector<Node>& nodes) {
  std::vector<Stage> stages;
  std::vector<int> writer(tensors.size(), -1);
  for (int index = 0; index < static_cast<int>(nodes.size()); ++index) {
    const Node& node = nodes[index];
    const int height = tensors[node.output].height;
    const auto is_ready = [&](int input) {
      return node.op->reads_only_own_row() || writer[input] < stages.back().first_node;
    };
    if (stages.empty() || stages.back().height != height ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), is_ready))
      stages.push_back({index, index, height, height});
    ++stages.back().end_node;
    stages.back().rows_at_once = std::min(stages.back().rows_at_once, tensors[node.output].rows_at_once());
    writer[node.output] = index;
  }
  return stages;
}

}  // namespace

void nest(std::vector<Tensor>& tensors, const std::vector<Step>& steps) {
  // Backwards, so that a host is in its own place before it takes any parts.
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const Tensor whole = tensors[step->output];
    if (step->kind != "concat" || whole.storage != Storage::kBlocked) continue;
    int64_t channel = 0;
    for (const int id : step->inputs) {
      Tensor& part = tensors[id];
      const int64_t end = channel + part.channels;
      if (part.storage == Storage::kBlocked && part.host < 0 && channel % kBlock == 0 &&
          (end % kBlock == 0 || end == whole.channels)) {
        part.host = whole.host < 0 ? step->output : whole.host;
        part.first_channel = whole.first_channel + channel;
        part.host_pitch = whole.stride();
      }
      channel = end;
    }
  }
}

Layout lay_out(const std::vector<Tensor>& tensors, const std::vector<Node>& nodes) {
  Layout layout;
  layout.stages = fuse(tensors, nodes);
  layout.places.resize(tensors.size());

  const auto home = [&](int id) { return tensors[id].host < 0 ? id : tensors[id].host; };
  std::vector<int> stage_of, last_reader(tensors.size());
  for (size_t stage = 0; stage < layout.stages.size(); ++stage)
    stage_of.resize(layout.stages[stage].end_node, stage);
  for (size_t index = 0; index < nodes.size(); ++index) {
    last_reader[home(nodes[index].output)] = index;
    for (const int input : nodes[index].inputs) last_reader[home(input)] = index;
  }

  Arena shared, rows;
  std::vector<bool> placed(tensors.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    const int id = home(nodes[index].output);
    const Tensor& tensor = tensors[id];
    if (tensor.is_callers() || placed[id]) continue;
    placed[id] = true;
    const int first_stage = stage_of[index], last_stage = stage_of[last_reader[id]];
    Place& place = layout.places[id];
    place.is_passing = first_stage == last_stage;
    place.offset = place.is_passing
                       ? rows.take(tensor.row_bytes() * tensor.rows_at_once(), index, last_reader[id])
                       : shared.take(tensor.row_bytes() * tensor.height, first_stage, last_stage);
  }
  for (size_t id = 0; id < tensors.size(); ++id) {
    layout.places[id] = layout.places[home(id)];
    layout.places[id].offset += tensors[id].first_channel;
  }
  layout.arena_bytes = shared.bytes();
  layout.rows_bytes = rows.bytes();
  return layout;
}

}  // namespace edge::nn
