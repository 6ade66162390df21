#pragma once

#include "support/go_test.hpp"

namespace test {

/// Takes the log's entries while it lives.
class CapturedLog {
 public:
  CapturedLog() {
    set_log_sink([this](const LogEntry& entry) {
      // On a slow machine any goroutine can seem to have.
      if (!entry.text.contains("has blocked its thread")) must(entries_.send(Context(), std::string(entry.text)));
    });
  }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog() { set_log_sink({}); }

  /// Waits for one.
  [[nodiscard]] std::string next(const Context& ctx) const { return must(entries_.recv(ctx)); }
  [[nodiscard]] bool empty() const { return entries_.size() == 0; }

 private:
  Chan<std::string> entries_{1000};
};

}  // namespace test
