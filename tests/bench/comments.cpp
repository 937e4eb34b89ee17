// The comment graph: loading it through the queues, and its reads.

#include <cmath>
#include <numbers>
#include <random>

#include "core/text.h"

#include "bench/scenarios.h"
#include "support/comment_site.h"

namespace weeklyd::test {
namespace {

/// A graph in which a few articles have most of the comments, and a few comments most of the likes.
class Graph {
 public:
  explicit Graph(long comments) : comments_(comments), likes_(comments * 10 / 3) {}

  /// The k-th article is chosen about as often as 1/k: Zipf's law.
  long popular_article(std::minstd_rand& random) const { return zipf(random, comments_ / 100); }
  /// A tenth of the picks are among the newest thousandth, which are on the first pages.
  long popular_comment(std::minstd_rand& random) const {
    return comments_ -
           static_cast<long>(static_cast<double>(comments_) * std::pow(unit(random), 3));
  }
  long any_comment(std::minstd_rand& random) const {
    return 1 + static_cast<long>(random()) % comments_;
  }
  /// The first comment of each thousand has 200 replies below it.
  static long thread_of(long id) { return (id - 1) / 1000 * 1000 + 1; }
  static std::string time_of(long n) { return fmt::format("FROM_UNIXTIME({})", kNewYear + n / 10); }
  long user(std::minstd_rand& random) const { return 1 + static_cast<long>(random()) % users(); }
  [[nodiscard]] long events() const { return comments_ + likes_ + comments_ / 20; }

  /// A fifth of the comments are replies, which gather in a few threads. A few users give many
  /// likes. One in twenty gets a deletion, half of them a stranger's.
  void enqueue(Sql& queue) {
    std::minstd_rand random;
    insert(queue, "comment_queue (comment_id, article_id, parent_id, author_id, posted_at, body)",
           comments_, [&](long id) {
             const std::string about = id % 5 == 0
                                           ? fmt::format("NULL, {}", parent_of(id, random))
                                           : fmt::format("{}, NULL", popular_article(random));
             return fmt::format("{}, {}, {}, {}, '{}'", id, about, author_of(id), time_of(id),
                                body_of(id));
           });
    like_counts_.assign(static_cast<std::size_t>(comments_) + 1, 0);
    insert(queue, "like_queue (comment_id, user_id, changed_at)", likes_, [&](long n) {
      const long id = popular_comment(random);
      const long nth = like_counts_[static_cast<std::size_t>(id)]++;
      return fmt::format("{}, {}, {}", id, 1 + (first_fan_of(id) + nth * 7919) % users(),
                         time_of(n));
    });
    insert(queue, "deletion_queue (comment_id, user_id, deleted_at)", comments_ / 20, [&](long n) {
      const long id = 20 * n - 3;
      return fmt::format("{}, {}, {}", id, author_of(id) + n % 2, time_of(n));
    });
  }

  /// Throws unless every comment has its body and its number of likes.
  void verify(Sql& store) const {
    constexpr long kAtOnce = 100'000;
    bool same =
        store.count("comment_like") == likes_ && store.count("comment_deletion") == comments_ / 20;
    for (long first = 1; same && first <= comments_; first += kAtOnce) {
      Lines wanted;
      for (long id = first; id < first + kAtOnce && id <= comments_; ++id)
        wanted.push_back(
            fmt::format("{}|{}", body_of(id), like_counts_[static_cast<std::size_t>(id)]));
      same = wanted ==
             store(
                 "SELECT body, IFNULL(SUM(likes), 0) FROM comment LEFT JOIN comment_like_count "
                 "USING (comment_id)"
                 " WHERE comment_id BETWEEN {} AND {} GROUP BY comment_id ORDER BY comment_id",
                 first, first + kAtOnce - 1);
    }
    if (!same)
      throw std::runtime_error("the store does not have exactly the graph that was queued");
  }

 private:
  static double unit(std::minstd_rand& random) {
    return std::uniform_real_distribution<double>()(random);
  }
  static long zipf(std::minstd_rand& random, long most) {
    return static_cast<long>(std::pow(static_cast<double>(most + 1), unit(random)));
  }
  static std::string body_of(long id) { return replaced(Diary{id}.title(), "'", ""); }
  /// Half answer the first comment of their thousand, and half the reply before them.
  static long parent_of(long id, std::minstd_rand& random) {
    return id % 1000 == 5 || random() % 2 == 0 ? thread_of(id) : id - 5;
  }
  [[nodiscard]] long first_fan_of(long id) const {
    const double spread = std::fmod(static_cast<double>(id) * std::numbers::phi, 1);
    return static_cast<long>(static_cast<double>(users()) * std::pow(spread, 2));
  }
  [[nodiscard]] long users() const { return std::max(comments_ / 3, 1000L); }
  [[nodiscard]] long author_of(long id) const { return 1 + id * 7919 % users(); }

  static void insert(Sql& queue, std::string_view into, long rows,
                     const std::function<std::string(long)>& values) {
    Lines some;
    for (long n = 1; n <= rows; ++n) {
      some.push_back(values(n));
      if (some.size() == 5000 || n == rows)
        queue("INSERT INTO {} VALUES ({})", into, join(std::exchange(some, {}), "),("));
    }
  }

  long comments_;
  long likes_;
  std::vector<int> like_counts_;
};

void time_reads(Sql& store, const Graph& graph) {
  std::minstd_rand random(2);
  const auto time = [&](std::string_view what, const std::string& name, const auto& values,
                        Duration interval = 5ms) {
    const comments::Read read(name);
    std::vector<double> seconds;
    std::size_t rows = 0;
    for (Schedule schedule(interval); seconds.size() < 1000;) {
      std::map<std::string, std::string> chosen = values();
      chosen["user"] = std::to_string(graph.user(random));
      seconds.push_back(schedule.time_next([&] { rows += read(store, chosen).size(); }));
    }
    fmt::print("  {:<28}{}; {:.1f} rows each\n", what, spread(seconds),
               static_cast<double>(rows) / 1000);
  };
  using Values = std::map<std::string, std::string>;
  const auto article = [&] {
    return Values{{"article", std::to_string(graph.popular_article(random))}};
  };
  const auto comment = [&] {
    return Values{{"comment", std::to_string(graph.popular_comment(random))}};
  };
  time("an article's first page", "page", article);
  time("a page at any depth", "page", [&] {
    Values values = article();
    const long after = graph.any_comment(random);
    values["after"] = std::to_string(after);
    values["after_time"] = Graph::time_of(after);
    return values;
  });
  time("one comment", "one", comment);
  time("a thread", "thread", [&] {
    return Values{{"comment", std::to_string(Graph::thread_of(graph.any_comment(random)))}};
  });
  time("the latest deletions", "deleted", [] { return Values(); });
  time("also liked", "also_liked", comment, 20ms);
}

}  // namespace

void comment_graph(const Settings& settings) {
  Rig rig(best_engine());
  for (const long size : {3 * settings.rows / 10, 3 * settings.rows}) {
    rig.clear();
    comments::create_tables(rig.weekly.sql());
    comments::create_queues(rig.host);
    rig.weekly.sql().load(read_file(source_path("sql/checkpoints.sql")));
    rig.tables_are_new();
    Graph graph(size);
    graph.enqueue(rig.host.sql());
    const double rate = rig.drain(comments::yaml(rig.host, rig.weekly.user()), graph.events(),
                                  Lines(comments::kQueues.begin(), comments::kQueues.end()));
    graph.verify(rig.weekly.sql());
    fmt::print(
        "  {} comments and {} likes, of which {} are of one comment and {} by one user: loaded at "
        "{:.0f} events/s\n",
        size, rig.weekly.sql().count("comment_like"),
        rig.weekly.sql().value(
            fmt::format("SELECT SUM(likes) FROM comment_like_count WHERE comment_id = {}", size)),
        rig.weekly.sql().count("comment_like WHERE user_id = 1"), rate);
    time_reads(rig.weekly.sql(), graph);
  }
}

}  // namespace weeklyd::test
