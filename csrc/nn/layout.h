// Decides which steps are fused, and where each tensor lives.
#pragma once

#include "nn/operator.h"

namespace edge::nn {

struct Node {
  OperatorPtr op;
  std::vector<int> inputs;
  int output;
};

// Nodes that run together: all of them on a few rows, then all of them on the next few.
struct Stage {
  int first_node, end_node;
  int height, rows_at_once;
};

struct Place {
  // A tensor that no later stage reads exists only as those few rows, in each thread's own memory.
  // The others lie whole in the arena that the threads share.
  bool is_passing = false;
  size_t offset = 0;
};

struct Layout {
  std::vector<Stage> stages;
  std::vector<Place> places;  // One for each tensor.
  size_t arena_bytes = 0;
  size_t rows_bytes = 0;
};

// Puts the inputs of each concatenation inside its output, where their blocks line up, so that the steps
// which make them write them in place. A chain of concatenations then shares one tensor.
void nest(std::vector<Tensor>& tensors, const std::vector<Step>& steps);

Layout lay_out(const std::vector<Tensor>& tensors, const std::vector<Node>& nodes);

}  // namespace edge::nn
