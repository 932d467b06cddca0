// edge._nn. See edge/_nn.pyi.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "nn/isa.h"
#include "nn/plan.h"

namespace py = pybind11;

namespace edge::nn {
namespace {

using TensorTuple = std::tuple<int, int, int, std::string>;
using StepTuple = std::tuple<std::string, std::vector<int>, int, std::map<std::string, py::array>>;

Tensor read_tensor(const TensorTuple& fields) {
  static const std::map<std::string, Storage> kStorages = {{"blocked", Storage::kBlocked},
                                                           {"tight", Storage::kTight},
                                                           {"bytes", Storage::kCallerBytes},
                                                           {"floats", Storage::kCallerFloats}};
  const auto& [height, width, channels, storage] = fields;
  require(kStorages.count(storage), "there is no such storage");
  return {height, width, channels, kStorages.at(storage)};
}

template <class Value>
bool read_parameter(const std::string& name, const py::array& array,
                    std::map<std::string, std::vector<Value>>& into) {
  if (!py::isinstance<py::array_t<Value, py::array::c_style>>(array)) return false;
  into[name].resize(array.size());
  if (array.size()) std::memcpy(into[name].data(), array.data(), array.nbytes());
  return true;
}

Step read_step(const StepTuple& fields) {
  const auto& [kind, inputs, output, parameters] = fields;
  Step step = {kind, inputs, output, {}, {}};
  for (const auto& [name, array] : parameters)
    require(read_parameter(name, array, step.integers) || read_parameter(name, array, step.reals),
            "parameters must be contiguous int32 or float32 arrays");
  return step;
}

std::unique_ptr<Plan> make_plan(const std::vector<TensorTuple>& tensor_fields,
                                const std::vector<StepTuple>& step_fields, const std::string& isa,
                                int threads) {
  std::vector<Tensor> tensors;
  for (const auto& fields : tensor_fields) tensors.push_back(read_tensor(fields));
  std::vector<Step> steps;
  for (const auto& fields : step_fields) steps.push_back(read_step(fields));
  return std::make_unique<Plan>(std::move(tensors), steps, kernels_for(isa), threads);
}

// Operators follow the array's own strides, so any view is safe.
Batch read_batch(const py::array& array, const Tensor& tensor, py::ssize_t images, bool written) {
  const bool floats = tensor.storage == Storage::kCallerFloats;
  require(floats ? py::isinstance<py::array_t<float>>(array) : py::isinstance<py::array_t<uint8_t>>(array),
          "an array has the wrong type");
  require(array.ndim() == 4 && array.shape(0) == images && array.shape(1) == tensor.height &&
              array.shape(2) == tensor.width && array.shape(3) == tensor.channels,
          "an array has the wrong shape");
  require(!written || array.writeable(), "an output is read-only");
  auto* data = static_cast<uint8_t*>(const_cast<void*>(array.data()));
  return {{data, array.strides(1), array.strides(2), array.strides(3)}, array.strides(0)};
}

void run_plan(Plan& plan, const std::vector<py::array>& arrays) {
  const py::ssize_t images = !arrays.empty() && arrays[0].ndim() ? arrays[0].shape(0) : 0;
  std::vector<Batch> batches;
  for (size_t id = 0; id < plan.tensors().size(); ++id) {
    if (!plan.tensors()[id].is_callers()) continue;
    require(batches.size() < arrays.size(), "there are too few arrays");
    batches.push_back(read_batch(arrays[batches.size()], plan.tensors()[id], images, plan.writes(id)));
  }
  require(batches.size() == arrays.size(), "there are too many arrays");
  const py::gil_scoped_release unlocked;
  plan.run(batches, images);
}

}  // namespace
}  // namespace edge::nn

PYBIND11_MODULE(_nn, module) {
  using namespace edge::nn;
  module.attr("MAX_THREADS") = kMaxThreads;
  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("MAX_BYTES") = kPlanLimitBytes;
  module.def("available_isas", available_isas);
  py::class_<Plan>(module, "Plan")
      .def(py::init(&make_plan), py::arg("tensors"), py::arg("steps"), py::arg("isa"), py::arg("threads"))
      .def("run", run_plan, py::arg("arrays"))
      .def_property_readonly("stage_count", &Plan::stage_count)
      .def_property_readonly("bytes", &Plan::bytes);
}
