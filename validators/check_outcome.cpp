#include <lanewise/validators/check_outcome.hpp>

#include <utility>

#include <lanewise/runtime/errors.hpp>
#include <lanewise/validators/executor.hpp>

namespace lw::validators {

formats::Failure& fail(formats::Check& check, std::string kind, std::string cause) {
  check.status = formats::Status::failed;
  return check.failure.emplace(formats::Failure{std::move(kind), std::move(cause)});
}

bool guarded(FormCheck& result, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const CannotRun& error) {
    result.check.status = formats::Status::skipped;
    result.check.reason = error.what();
  } catch (const KernelFault& error) {
    result.lost_gpu = true;
    fail(result.check, formats::failure_kind::fault, error.what());
  } catch (const runtime::CompileError& error) {
    fail(result.check, formats::failure_kind::fault, error.what());
  }
  return false;
}

}  // namespace lw::validators
