#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weeklyd {

enum class Flavour { MySql, MariaDb };

/// Errors by what to do about them.
enum class ErrorClass {
  Connection,   ///< Reconnect.
  ReadOnly,     ///< Look for the writable host.
  Contention,   ///< Roll back and retry.
  NeedsPerson,  ///< Hold the rows, say why, keep trying.
  Unclear,      ///< Hold, unless later rows show that the fault lay with this one.
  Row,          ///< This row can never be written.
};

/// Metric labels, in the order of ErrorClass.
constexpr std::array<std::string_view, 6> kErrorClassNames = {
    "connection", "read_only", "contention", "needs_person", "unclear", "row"};

ErrorClass classify(unsigned code, Flavour flavour, std::string_view message = {});

constexpr std::string_view kRefusedByTrigger = "refused by a trigger";

/// `message` without the parts in which a server may repeat a row's values.
std::string without_values(unsigned code, std::string_view message, ErrorClass kind,
                           std::string_view sqlstate);

/// Why a server did not do what was asked, or why it must not be asked.
/// what() is fit for a log: it holds no value of any row.
class Error : public std::runtime_error {
 public:
  struct Origin {
    std::string server{};   ///< Its name in the configuration.
    unsigned code = 0;      ///< The server's or client library's number; 0 for our own findings.
    std::string message{};  ///< The server's words in full. They may quote a row.
    bool timed_out = false;
  };

  Error(ErrorClass kind, const std::string& summary, Origin origin)
      : std::runtime_error(summary), kind_(kind), origin_(std::move(origin)) {}
  Error(ErrorClass kind, const std::string& summary) : Error(kind, summary, {.message = summary}) {}

  [[nodiscard]] ErrorClass kind() const { return kind_; }
  [[nodiscard]] unsigned code() const { return origin_.code; }
  [[nodiscard]] const Origin& origin() const { return origin_; }
  /// Whether a disk or a table has no room.
  [[nodiscard]] bool is_full() const;

  /// Of a query by key: whether a key cannot even be compared with its column, as when that has a
  /// character set that lacks it.
  [[nodiscard]] bool is_about_a_key() const {
    return kind_ == ErrorClass::Row || code() == 1267 || code() == 1270 || code() == 1271;
  }
  /// What `status` adds to what(). It may change with each try, or name a key, so it is not logged.
  [[nodiscard]] const std::string& detail() const { return detail_; }
  [[nodiscard]] Error with_detail(std::string detail) const {
    Error error = *this;
    error.detail_ = std::move(detail);
    return error;
  }
  /// The digest of the row that it may be about, for `weeklyd skip`; or nothing.
  [[nodiscard]] const std::string& row() const { return row_; }
  [[nodiscard]] Error with_row(std::string digest) const {
    Error error = *this;
    error.row_ = std::move(digest);
    return error;
  }
  /// What an operator should do, if its class does not tell.
  [[nodiscard]] const std::string& advice() const { return advice_; }
  [[nodiscard]] Error with_advice(std::string advice) const {
    Error error = *this;
    error.advice_ = std::move(advice);
    return error;
  }
  /// With `subject` and a colon before both its texts.
  [[nodiscard]] Error about(const std::string& subject) const {
    Origin origin = origin_;
    origin.message = subject + ": " + origin.message;
    return {kind_, subject + ": " + what(), std::move(origin)};
  }

  [[nodiscard]] Error as(ErrorClass kind) const { return {kind, what(), origin_}; }

 private:
  ErrorClass kind_;
  Origin origin_;
  std::string detail_;
  std::string row_;
  std::string advice_;
};

/// An Error for what weeklyd itself has found, and only a person can mend.
inline Error needs_person(const std::string& problem) { return {ErrorClass::NeedsPerson, problem}; }

inline Error lacks_thread(const std::string& problem) {
  return needs_person(problem).with_advice(
      "raise the unit's TasksMax, or the user's limit of processes");
}

/// An Error for a row that weeklyd itself has found bad. `reason` holds none of its values.
inline Error bad_row(unsigned code, const std::string& reason) {
  return {ErrorClass::Row, reason, {.code = code, .message = reason}};
}

/// What was learnt about a table no longer holds. Not a fault: look again, and start over.
class Outdated : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The session's transaction has been rolled back by deliver::Session::interrupt().
class Interrupted : public Outdated {
 public:
  Interrupted() : Outdated("a batch was rolled back while the queue's server was slow to answer") {}
};

/// Abandons a wait for a server, because the waiting thread is asked to end.
class Stopped : public std::exception {};

/// States what is true if weeklyd is right. It is checked in every build: the throw leaves the rows
/// in their queue, and `status` shows `rule`.
inline void invariant(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("weeklyd broke its own rule that ") + rule);
}

/// The codes that callers tell apart.
namespace code {
constexpr unsigned kDatabaseDenied = 1044;
constexpr unsigned kLoginDenied = 1045;
constexpr unsigned kNoSuchDatabase = 1049;
constexpr unsigned kNoSuchColumn = 1054;
constexpr unsigned kTableDenied = 1142;
constexpr unsigned kColumnDenied = 1143;
constexpr unsigned kNoSuchTable = 1146;
constexpr unsigned kPacketTooLarge = 1153;
constexpr unsigned kPrivilegeDenied = 1227;
constexpr unsigned kNoPartition = 1526;
constexpr unsigned kValueChanged = 1265;
constexpr unsigned kOverflow = 1690;
constexpr unsigned kDuplicateKey = 1062;
constexpr unsigned kUnmatched = 1329;
constexpr unsigned kNoDefault = 1364;
constexpr unsigned kConnectionLost = 2013;
constexpr unsigned kTlsFailed = 2026;
}  // namespace code

}  // namespace weeklyd
