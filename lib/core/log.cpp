#include "core/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/system.h"
#include "core/text.h"

namespace weeklyd::log {
namespace {

/// The "<4>" with which a line tells journald its priority.
class SyslogPriority final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    const auto level = message.level;
    out.append(std::string_view(level == spdlog::level::info   ? "<6>"
                                : level == spdlog::level::warn ? "<4>"
                                                               : "<3>"));
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<SyslogPriority>();
  }
};

/// The message as a JSON string. It is printable already, so only two characters need escaping.
class JsonMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    out.append(
        fmt::format("{:?}", std::string_view(message.payload.data(), message.payload.size())));
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

/// Child processes inherit JOURNAL_STREAM, so it counts only if it names our standard error.
bool journald_reads_stderr() {
  struct stat stream{};
  return fstat(STDERR_FILENO, &stream) == 0 &&
         environment("JOURNAL_STREAM") == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
}

spdlog::level::level_enum to_spdlog(Level level) {
  if (level == Level::Silent) return spdlog::level::off;
  if (level == Level::Info) return spdlog::level::info;
  return level == Level::Warning ? spdlog::level::warn : spdlog::level::err;
}

}  // namespace

void change_format(Format format) {
  const bool journald = journald_reads_stderr();
  const std::string line = format == Format::Json
                               ? R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","message":%j})"
                           : journald ? "%v"
                                      : "%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v";
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<SyslogPriority>('*').add_flag<JsonMessage>('j');
  formatter->set_pattern((journald ? "%*" : "") + line);
  spdlog::default_logger()->set_formatter(std::move(formatter));
}

void start(Level lowest, Format format) {
  auto logger =
      spdlog::stderr_color_mt("weeklyd", wants_colour(STDERR_FILENO) ? spdlog::color_mode::always
                                                                     : spdlog::color_mode::never);
  logger->set_level(to_spdlog(lowest));
  spdlog::set_default_logger(std::move(logger));
  change_format(format);
}

void write(Level level, std::string_view message) {
  spdlog::log(to_spdlog(level), "{}", printable(message));
}

}  // namespace weeklyd::log
