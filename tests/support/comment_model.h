#pragma once

#include <map>
#include <set>
#include <vector>

#include "support/sql.h"

namespace weeklyd::test::comments {

/// What random users did, and what the reads must then return. It knows no order of arrival: each
/// answer is worked out from the whole set of events. Times are few, so that many tie.
class Model {
 public:
  static constexpr long kArticles = 3;
  static constexpr long kComments = 300;
  static constexpr long kUsers = 12;

  explicit Model(unsigned seed);

  /// An INSERT into its queue for each event.
  [[nodiscard]] Lines events() const;

  // The rows of each read, with all its pages.
  [[nodiscard]] Lines page(long article, long user) const;
  [[nodiscard]] Lines one(long comment, long user) const;
  [[nodiscard]] Lines thread(long comment, long user) const;
  [[nodiscard]] Lines deleted() const;
  [[nodiscard]] Lines also_liked(long comment) const;

 private:
  struct Comment {
    long article;  ///< 0 for none, like the next.
    long parent;
    long author;
    long time;
  };
  struct Edge {
    long comment;
    long user;
    long time;
    bool liked = true;
  };

  /// When its author last deleted it; 0 if never.
  [[nodiscard]] long deleted_at(long comment) const;
  [[nodiscard]] bool shown(long comment) const;
  [[nodiscard]] std::set<long> fans(long comment) const;
  /// "author|time|body|likes|liked".
  [[nodiscard]] std::string details(long comment, long user) const;

  std::map<long, Comment>
      comments_;                     ///< Some IDs are liked, answered or deleted, but never posted.
  std::multimap<long, Edge> likes_;  ///< By comment, like the next.
  std::multimap<long, Edge> deletions_;
};

}  // namespace weeklyd::test::comments
