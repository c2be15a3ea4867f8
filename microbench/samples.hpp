// Internal to this layer: repeated measurements of one thing.
#pragma once

#include <vector>

namespace lw::microbench {

using Samples = std::vector<double>;

/// Each sample times `factor`, and `work` over each sample.
Samples scaled(Samples samples, double factor);
Samples rates(double work, Samples samples);
double median(Samples samples);
/// Their range over their median.
double spread(const Samples& samples);

}  // namespace lw::microbench
