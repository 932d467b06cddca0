#pragma once

#include <array>
#include <cmath>

namespace edge::rings {

// The normal equations of a small least-squares problem. Only the lower triangle is used.
struct NormalEquations {
  static constexpr int kMost = 20;
  using Vector = std::array<double, kMost>;

  int size;
  std::array<Vector, kMost> matrix{};
  Vector right{};

  // Replaces the matrix by its Cholesky factor. False if the problem has no single answer.
  bool factorise() {
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j <= i; ++j) {
        double sum = matrix[i][j];
        for (int k = 0; k < j; ++k) sum -= matrix[i][k] * matrix[j][k];
        if (j == i && !(sum > 0)) return false;
        // The diagonal is kept as its reciprocal.
        matrix[i][j] = j == i ? 1 / std::sqrt(sum) : sum * matrix[j][j];
      }
    }
    return true;
  }

  Vector solve(Vector x) const {
    for (int i = 0; i < size; ++i) {
      for (int k = 0; k < i; ++k) x[i] -= matrix[i][k] * x[k];
      x[i] *= matrix[i][i];
    }
    for (int i = size - 1; i >= 0; --i) {
      for (int k = i + 1; k < size; ++k) x[i] -= matrix[k][i] * x[k];
      x[i] *= matrix[i][i];
    }
    return x;
  }

  // Of one unknown, for residuals of unit variance.
  double variance(int index) const {
    Vector unit{};
    unit[index] = 1;
    return solve(unit)[index];
  }
};

}  // namespace edge::rings
