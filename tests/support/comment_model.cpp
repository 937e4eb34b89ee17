#include "support/comment_model.h"

#include <algorithm>
#include <random>

#include "support/system.h"

namespace weeklyd::test::comments {
namespace {

std::string stamp(long time) { return fmt::format("2027-01-01 00:00:00.{:06}", time); }
std::string id_or_null(long id) { return id == 0 ? "NULL" : std::to_string(id); }
std::string body(long comment) { return fmt::format("🎍 it's {}", comment); }

/// Lines, ordered by the numbers that go with each.
class Sorted {
 public:
  void add(std::vector<long> order, std::string line) {
    lines_.emplace(std::move(order), std::move(line));
  }
  [[nodiscard]] Lines first(std::size_t most = SIZE_MAX) const {
    Lines lines;
    for (const auto& [order, line] : lines_) {
      if (lines.size() < most) lines.push_back(line);
    }
    return lines;
  }

 private:
  std::map<std::vector<long>, std::string> lines_;
};

}  // namespace

Model::Model(unsigned seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](long most) { return 1 + static_cast<long>(random()) % most; };
  for (long id = 1; id <= kComments; ++id) {
    const bool reply = id > 1 && up_to(2) == 1;
    const Comment comment{reply ? 0 : up_to(kArticles), reply ? up_to(id - 1) : 0, up_to(kUsers),
                          up_to(20)};
    if (up_to(20) > 1) comments_[id] = comment;
    for (long left = up_to(25) - 1; left > 0; --left)
      likes_.emplace(id, Edge{id, up_to(kUsers), up_to(3), up_to(3) > 1});
    for (long left = up_to(6) - 4; left > 0; --left)
      deletions_.emplace(id, Edge{id, up_to(2) == 1 ? comment.author : up_to(kUsers), up_to(20)});
  }
}

Lines Model::events() const {
  Lines events;
  for (const auto& [id, comment] : comments_) {
    events.push_back(fmt::format(
        "INSERT INTO comment_queue (comment_id, article_id, parent_id, author_id, posted_at, body)"
        " VALUES ({}, {}, {}, {}, '{}', '{}')",
        id, id_or_null(comment.article), id_or_null(comment.parent), comment.author,
        stamp(comment.time), replaced(body(id), "'", "''")));
  }
  for (const auto& [id, like] : likes_) {
    events.push_back(
        fmt::format("INSERT INTO like_queue (comment_id, user_id, liked, changed_at) VALUES ({}, "
                    "{}, {:d}, '{}')",
                    id, like.user, like.liked, stamp(like.time)));
  }
  for (const auto& [id, deletion] : deletions_) {
    events.push_back(fmt::format(
        "INSERT INTO deletion_queue (comment_id, user_id, deleted_at) VALUES ({}, {}, '{}')", id,
        deletion.user, stamp(deletion.time)));
  }
  return events;
}

long Model::deleted_at(long comment) const {
  long time = 0;
  for (auto [edge, end] = deletions_.equal_range(comment); edge != end; ++edge) {
    if (edge->second.user == comments_.at(comment).author) time = std::max(time, edge->second.time);
  }
  return time;
}

bool Model::shown(long comment) const {
  return comments_.contains(comment) && deleted_at(comment) == 0;
}

std::set<long> Model::fans(long comment) const {
  std::map<long, long> liked;  // When each user last did, like the next.
  std::map<long, long> taken_back;
  for (auto [edge, end] = likes_.equal_range(comment); edge != end; ++edge) {
    long& last = (edge->second.liked ? liked : taken_back)[edge->second.user];
    last = std::max(last, edge->second.time);
  }
  std::set<long> users;
  for (const auto& [user, time] : liked) {
    if (time > taken_back[user]) users.insert(user);
  }
  return users;
}

std::string Model::details(long comment, long user) const {
  const Comment& it = comments_.at(comment);
  const std::set<long> users = fans(comment);
  return fmt::format("{}|{}|{}|{}|{:d}", id_or_null(shown(comment) ? it.author : 0), stamp(it.time),
                     shown(comment) ? body(comment) : "NULL", users.size(), users.contains(user));
}

Lines Model::page(long article, long user) const {
  Sorted rows;
  for (const auto& [id, comment] : comments_) {
    if (comment.article == article && shown(id))
      rows.add({-comment.time, -id}, fmt::format("{}|{}", id, details(id, user)));
  }
  return rows.first();
}

Lines Model::one(long comment, long user) const {
  if (!shown(comment)) return {};
  const Comment& it = comments_.at(comment);
  return {fmt::format("{}|{}|{}|{}", comment, id_or_null(it.article), id_or_null(it.parent),
                      details(comment, user))};
}

Lines Model::thread(long comment, long user) const {
  Sorted rows;
  std::map<long, long> depths;
  for (const auto& [id, it] : comments_) {  // A parent has a lower ID than its replies.
    if (id != comment && !depths.contains(it.parent)) continue;
    const long depth = id == comment ? 0 : depths.at(it.parent) + 1;
    depths[id] = depth;
    rows.add({depth, it.time, id},
             fmt::format("{}|{}|{}|{}", id, id_or_null(it.parent), depth, details(id, user)));
  }
  return rows.first();
}

Lines Model::deleted() const {
  Sorted rows;
  for (const auto& [id, comment] : comments_) {
    if (const long time = deleted_at(id))
      rows.add({-time, -id}, fmt::format("{}|{}|{}|{}", id, comment.author, stamp(time), body(id)));
  }
  return rows.first();
}

Lines Model::also_liked(long comment) const {
  const std::set<long> users = fans(comment);
  Sorted rows;
  for (const auto& [id, other] : comments_) {
    const long people =
        std::ranges::count_if(fans(id), [&](long user) { return users.contains(user); });
    if (id != comment && shown(id) && people > 0)
      rows.add({-people, -id}, fmt::format("{}|{}|{}|{}", id, other.author, body(id), people));
  }
  return rows.first(10);
}

}  // namespace weeklyd::test::comments
