#include "nn/plan.h"

#include <algorithm>
#include <system_error>
#include <thread>

namespace edge::nn {
namespace {

constexpr int kBandsPerThread = 4;  // More than one, so that a slow core holds the others up less.
constexpr size_t kMaxTensors = 1 << 15;

void validate(const Tensor& tensor) {
  require(tensor.height >= 1 && tensor.width >= 1 && tensor.channels >= 1, "a tensor is empty");
  if (tensor.height > kMaxSide || tensor.width > kMaxSide || tensor.channels > kMaxChannels)
    throw std::length_error("a tensor has more than 65536 rows or columns, or more than 16384 channels");
}

}  // namespace

Plan::Plan(std::vector<Tensor> tensors, const std::vector<Step>& steps, const Kernels& kernels, int threads)
    : tensors_(std::move(tensors)), written_(tensors_.size()) {
  require(1 <= threads && threads <= kMaxThreads, "the thread count is out of range");
  require(tensors_.size() <= kMaxTensors, "there are too many tensors");
  for (size_t id = 0; id < tensors_.size(); ++id) {
    validate(tensors_[id]);
    if (tensors_[id].is_callers()) callers_.push_back(id);
  }
  for (const Step& step : steps) check_order(step);
  nest(tensors_, steps);
  for (const Step& step : steps) {
    try {
      nodes_.push_back(
          {make_operator(step.kind, Recipe(step, tensors_, kernels, budget_)), step.inputs, step.output});
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(step.kind + ": " + error.what());
    }
  }
  layout_ = lay_out(tensors_, nodes_);
  arena_ = budget_.allocate(layout_.arena_bytes);
  for (int thread = 0; thread < threads; ++thread) add_worker();
  cut_bands(threads);
}

void Plan::check_order(const Step& step) {
  const auto exists = [&](int id) { return 0 <= id && id < static_cast<int>(tensors_.size()); };
  for (const int id : step.inputs)
    require(exists(id) && written_[id] != tensors_[id].is_callers(),
            "a step reads a tensor that holds nothing");
  require(exists(step.output) && !written_[step.output], "a step's output is not a fresh tensor");
  written_[step.output] = true;
}

void Plan::add_worker() {
  size_t scratch_bytes = 0, most_inputs = 0;
  for (const Node& node : nodes_) {
    scratch_bytes = std::max(scratch_bytes, node.op->scratch_bytes());
    most_inputs = std::max(most_inputs, node.inputs.size());
  }
  Worker worker = {budget_.allocate(layout_.rows_bytes),
                   budget_.allocate(scratch_bytes),
                   {},
                   std::vector<View>(most_inputs)};
  for (size_t id = 0; id < tensors_.size(); ++id) {
    const Place& place = layout_.places[id];
    const ptrdiff_t row_stride = tensors_[id].row_bytes();
    const Buffer& home = place.is_passing ? worker.rows : arena_;
    worker.views.push_back({home.data() + place.offset, row_stride, tensors_[id].stride(), 1});
  }
  workers_.push_back(std::move(worker));
}

void Plan::cut_bands(int threads) {
  for (int stage = 0; stage < static_cast<int>(layout_.stages.size()); ++stage) {
    const int height = layout_.stages[stage].height;
    const int count = threads == 1 ? 1 : std::min(height, threads * kBandsPerThread);
    budget_.spend(count * sizeof(Band));
    const size_t before = bands_.size();
    for (int band = 0; band < count; ++band)
      bands_.push_back({stage, height * band / count, height * (band + 1) / count, before});
  }
}

// Threads last for one run. That costs tens of microseconds, and leaves nothing that spins between runs
// or goes missing after a fork.
void Plan::run(const std::vector<Batch>& arrays, size_t images) {
  const std::lock_guard<std::mutex> lock(running_);
  claimed_ = finished_ = 0;
  std::vector<std::thread> helpers;
  helpers.reserve(workers_.size() - 1);
  try {
    for (size_t index = 1; index < workers_.size(); ++index)
      helpers.emplace_back([&, index] { work(workers_[index], arrays, images); });
  } catch (const std::system_error&) {
    // The threads that did start take over the share of those that could not.
  }
  work(workers_[0], arrays, images);
  for (std::thread& helper : helpers) helper.join();
}

// Bands are claimed in order, and one may start when all those of earlier stages have finished.
void Plan::work(Worker& worker, const std::vector<Batch>& arrays, size_t images) {
  for (size_t ticket; (ticket = claimed_++) < images * bands_.size(); ++finished_) {
    const size_t image = ticket / bands_.size();
    const Band& band = bands_[ticket % bands_.size()];
    for (size_t index = 0; index < callers_.size(); ++index) {
      View& view = worker.views[callers_[index]] = arrays[index].first;
      view.data += static_cast<ptrdiff_t>(image) * arrays[index].image_stride;
    }
    while (finished_ < image * bands_.size() + band.bands_before_stage) std::this_thread::yield();
    run_band(worker, band);
  }
}

void Plan::run_band(Worker& worker, const Band& band) const {
  const Stage& stage = layout_.stages[band.stage];
  for (int y = band.first_row; y < band.end_row; y += stage.rows_at_once) {
    const auto view_of = [&](int id) {
      View view = worker.views[id];
      if (layout_.places[id].is_passing) view.data -= y * view.row_stride;  // So that row y is its first.
      return view;
    };
    for (int index = stage.first_node; index < stage.end_node; ++index) {
      const Node& node = nodes_[index];
      std::transform(node.inputs.begin(), node.inputs.end(), worker.operands.begin(), view_of);
      node.op->run_rows(y, std::min(stage.rows_at_once, band.end_row - y), worker.operands.data(),
                        view_of(node.output), worker.scratch.data());
    }
  }
}

}  // namespace edge::nn
