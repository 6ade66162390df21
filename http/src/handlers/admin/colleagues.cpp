// A message is a line and a body. The line has its kind, the asker's process, its number for the question, and the
// question's length in nanoseconds. The kinds are "ask", "tell", "refuse" with a reason, and "drop" to end a question
// early.
#include "handlers/admin/colleagues.hpp"

#include <dunlin/core/after_func.hpp>
#include <dunlin/core/chan.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/detail/recover.hpp>

#include <unistd.h>

#include <map>
#include <sstream>

#include "core/internal/inspect.hpp"
#include "core/internal/workers.hpp"

namespace dunlin::http::detail {
namespace {

constexpr std::string_view colleagues_name = "the live page";
constexpr Duration patience_for_colleagues = 1s;

class Colleagues final : public WorkerListener {
 public:
  static const std::shared_ptr<Colleagues>& get() {
    static const auto* const only = new std::shared_ptr(std::make_shared<Colleagues>());
    return *only;
  }

  void on_gap() override {}
  void on_fork() override {}

  void on_message(std::string_view message) override {
    const std::size_t end_of_line = message.find('\n');
    std::string kind;
    pid_t asker = 0;
    std::uint64_t number = 0;
    Duration::rep length = 0;
    std::istringstream(std::string(message.substr(0, end_of_line))) >> kind >> asker >> number >> length;
    const std::string_view body = message.substr(end_of_line + 1);
    const std::scoped_lock lock(mutex_);
    if (asker != getpid()) {
      if (kind == "ask") start_answer({asker, number}, std::string(body), Duration(length));
      if (const auto found = answering_.find({asker, number}); kind == "drop" && found != answering_.end())
        found->second.cancel();
    } else if (const auto found = open_.find(number); found != open_.end() && (kind == "tell" || kind == "refuse")) {
      std::ignore = found->second.try_send(kind == "tell" ? Result<std::string>(body)
                                                          : dunlin::fail(Errc::full, std::string(body)));
    }
  }

  Result<std::vector<std::string>> ask(const Context& ctx, std::string_view question, Duration length) {
    const std::size_t others = count_workers() - 1;
    const Chan<Result<std::string>> told(others);
    const std::uint64_t number = ++last_number_;
    const Defer forget([&] {
      const std::scoped_lock lock(mutex_);
      open_.erase(number);
    });
    if (others != 0) {
      {
        const std::scoped_lock lock(mutex_);
        open_[number] = told;
      }
      DUNLIN_TRY(broadcast_to_workers(ctx, colleagues_name,
                                      fmt::format("ask {} {} {}\n{}", getpid(), number, length.count(), question)));
    }
    Result<std::string> own = answer.load()(ctx.with_timeout(length), question);
    if (others != 0 && (!own || ctx.done())) {
      const Context limit = Context().with_timeout(patience_for_colleagues);
      std::ignore = broadcast_to_workers(limit, colleagues_name, fmt::format("drop {} {} 0\n", getpid(), number));
    }
    std::vector<std::string> answers;
    answers.push_back(DUNLIN_TRY(std::move(own)));
    const Context limit = ctx.with_timeout(patience_for_colleagues);
    for (std::size_t left = others; left != 0; --left) {
      Result<Result<std::string>> next = told.recv(limit);
      if (next) answers.push_back(DUNLIN_TRY(*std::move(next)));
    }
    return answers;
  }

  std::atomic<Answer> answer = nullptr;

 private:
  using QuestionId = std::pair<pid_t, std::uint64_t>;

  /// Under mutex_.
  void start_answer(QuestionId id, std::string question, Duration length) {
    const CancelContext wanted = Context().with_cancel();
    const auto reply = [this, id, wanted, question = std::move(question), length] {
      const auto tell = [&] {
        const Context ending = runtime_ending();
        const AfterFunc stop_early(ending, [wanted] { wanted.cancel(); });
        const Result<std::string> body = answer.load()(wanted.with_timeout(length), question);
        const std::string line = fmt::format("{} {} {} 0\n", body ? "tell" : "refuse", id.first, id.second);
        std::ignore = broadcast_to_workers(ending, colleagues_name, line + (body ? *body : body.error().message()));
      };
      std::ignore = recover(tell, [] { return "an answer for the live page"; });
      const std::scoped_lock lock(mutex_);
      answering_.erase(id);
    };
    if (!catch_thrown([&] { go(reply); }))
      answering_.emplace(id, wanted);  // the runtime may not have begun, or may have ended
  }

  std::atomic<std::uint64_t> last_number_ = 0;
  Mutex mutex_;
  std::map<std::uint64_t, Sender<Result<std::string>>> open_;  // mutex_
  std::map<QuestionId, CancelContext> answering_;              // mutex_
};

}  // namespace

void answer_colleagues_with(Answer answer) {
  if (Colleagues::get()->answer.exchange(answer) == nullptr)
    listen_to_workers(std::string(colleagues_name), Colleagues::get());
}

Result<std::vector<std::string>> ask_all_workers(const Context& ctx, std::string_view question, Duration length) {
  return Colleagues::get()->ask(ctx, question, length);
}

}  // namespace dunlin::http::detail
