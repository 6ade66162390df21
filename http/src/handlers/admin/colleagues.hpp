// Puts a question of the live page to every worker process, and gathers their answers.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <vector>

namespace dunlin::http::detail {

/// What one process answers. It runs in a goroutine, and `until` ends when the question's time is up.
using Answer = Result<std::string> (*)(const Context& until, std::string_view question);

/// Comes first, in every worker. It may come before the fork.
void answer_colleagues_with(Answer answer);

/// Parks for `length`, and then for the answers. This process's comes first. A worker that fails, or is a second late,
/// is left out.
[[nodiscard]] Result<std::vector<std::string>> ask_all_workers(const Context& ctx, std::string_view question,
                                                               Duration length = {});

}  // namespace dunlin::http::detail
