#include <dunlin/core/err_group.hpp>
#include <dunlin/detail/recover.hpp>

#include "core/internal/log.hpp"

namespace dunlin {

ErrGroup::ErrGroup(const Context& ctx, const ErrGroupOptions& options)
    : ctx_(ctx.with_cancel()), slots_(options.limit != 0 ? options.limit : SIZE_MAX) {}

ErrGroup::~ErrGroup() {
  ctx_.cancel();
  members_.wait();
  // A cancellation is what the destructor asked for, and a panic has been logged.
  if (result_ || reported_ || result_.error() == Errc::canceled || result_.error() == Errc::panicked) return;
  detail::log_error("an ErrGroup failed, and nobody called wait() to get the error", result_.error());
}

Result<> ErrGroup::wait() {
  members_.wait();
  ctx_.cancel();
  reported_ = true;
  return panic_ ? result_ : panic_;
}

void ErrGroup::run(detail::FunctionRef<Result<>()> fn, std::source_location site) {
  Result<> result;
  const detail::Thrown thrown = detail::catch_thrown([&] { result = fn(); });
  if (thrown) result = fail(detail::error_of_panic(thrown));
  if (thrown && !panicked_.exchange(true)) panic_ = result;
  if (!result && !failed_.exchange(true)) {
    result_ = result;
    ctx_.cancel(result.error());
  }
  // Last, because it parks.
  if (thrown)
    detail::report_panic(thrown,
                         fmt::format("an ErrGroup's goroutine, started at {}:{}", site.file_name(), site.line()));
}

}  // namespace dunlin
