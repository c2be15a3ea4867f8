#include <lanewise/formats/roofline.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <lanewise/formats/saved_gemms.hpp>
#include <lanewise/formats/saved_probes.hpp>
#include <lanewise/ptx_atoms/type_lookup.hpp>

namespace lw::formats {

void add_ceilings(const Json& probes, Json& roofline) {
  for (const Json& probe : probes) {
    const double rate = rate_of(probe);
    if (rate <= 0) continue;
    const Json& parameters = probe.at("parameters");
    const auto raise = [&](Json& ceiling) { ceiling = std::max(ceiling.is_null() ? 0 : ceiling.get<double>(), rate); };
    if (probe.at("group") == "copy" && parameters.at("source") == "dram" && parameters.value("multicast", 1) == 1) {
      raise(roofline["gigabytes_per_second"]);
    }
    if (probe.at("group") == "gpu" && parameters.at("data") == "random" && parameters.at("sparse") == false &&
        probe.at("implementation") == "native") {
      raise(roofline["tflops"][parameters.at("type").get<std::string>()]);
    }
  }
}

void add_points(const Json& gemms, Json& roofline) {
  for (const Json& gemm : gemms) {
    if (!gemm.at("tflops").is_number() || is_step(gemm)) continue;
    const std::string dtype = gemm.at("dtype");
    const double m = gemm.at("m");
    const double n = gemm.at("n");
    const double k = gemm.at("k");
    const double bytes =
        ((m * k + k * n) * bits(find_type(dtype)) + m * n * bits(find_type(gemm.value("out_dtype", dtype)))) / 8;
    if (bytes > 0)
      roofline["points"].push_back(
          {{"intensity", 2 * m * n * k / bytes}, {"tflops", gemm.at("tflops")}, {"dtype", dtype}});
  }
}

}  // namespace lw::formats
