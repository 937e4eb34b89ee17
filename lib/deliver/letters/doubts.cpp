#include "deliver/letters/doubts.h"

namespace weeklyd::deliver {
namespace {

/// Takes a row's number, a table's, the row as that table gets it, and whether it has a rival
/// there.
using Visit = std::function<void(std::size_t row, std::size_t table, Rows values, bool rival)>;

/// `first` is the number of the routing's first row.
void for_each_place(Writer& writer, const Routing& routing, std::size_t first, Rival kind,
                    const Visit& visit) {
  for (std::size_t table = 0; table < routing.tables(); ++table) {
    const auto rivals = writer.find_rivals(table, routing.in(table, 0, routing.size()), kind);
    for (std::size_t row = 0; row < routing.size(); ++row) {
      const Rows values = routing.in(table, row);
      if (!values.empty() && routing.failure(row) == nullptr)
        visit(first + row, table, values, rivals[routing.in(table, 0, row).size()]);
    }
  }
}

void append_keys(std::vector<ChangedKeys::Keys>& keys, Writer& writer, const Routing& routing) {
  const std::size_t first = keys.size();
  keys.resize(first + routing.size());
  for (std::size_t table = 0; table < routing.tables(); ++table) {
    std::vector<Key> found = writer.keys(table, routing.in(table, 0, routing.size()));
    for (std::size_t row = 0; row < routing.size(); ++row) {
      if (!routing.in(table, row).empty() && routing.failure(row) == nullptr)
        keys[first + row][table] = std::move(found[routing.in(table, 0, row).size()].image);
    }
  }
}

std::string about(const Writer& writer, std::size_t table, std::string_view doubt) {
  const auto& tables = writer.plan().tables;
  return (tables.size() > 1 ? "table " + tables[table].name + ": " : "").append(doubt);
}

}  // namespace

Doubts doubts_about_order(Writer& writer, Rows rows) {
  Doubts doubts(rows.size());
  const Visit judge = [&](std::size_t row, std::size_t table, Rows values, bool rival) {
    if (rival) {
      doubts[row] = about(writer, table,
                          "its key is already there, in a row that may be newer; if 'weeklyd "
                          "trace' shows that it is not, --overwrite replaces that row");
    } else if (writer.plan().tables[table].deletes && !writer.deletes(table, values)) {
      doubts[row] = about(writer, table,
                          "its key may have been deleted since; if 'weeklyd trace' shows no "
                          "later deletion, --overwrite writes it");
    }
  };
  route_all(writer, rows, [&](const Routing& routing, std::size_t first) {
    for_each_place(writer, routing, first, Rival::Unordered, judge);
  });
  return doubts;
}

std::vector<ChangedKeys::Keys> ChangedKeys::keys_of(Writer& writer, Rows rows) {
  std::vector<Keys> keys;
  route_all(writer, rows, [&](const Routing& routing, std::size_t /*first*/) {
    append_keys(keys, writer, routing);
  });
  return keys;
}

Doubts ChangedKeys::judge(Writer& writer, Rows corrected, std::span<const Keys> former) {
  std::vector<Keys> keys;
  Doubts doubts(corrected.size());
  const Visit judge_key = [&](std::size_t row, std::size_t table, Rows /*values*/, bool rival) {
    const std::string& key = keys[row].at(table);
    const bool changed = !former[row].contains(table) || former[row].at(table) != key;
    // Two letters with one wrong key, such as NULL, need not be about one thing.
    if (const auto earlier = given_.find({table, key}); earlier != given_.end()) {
      if (changed || earlier->second)
        doubts[row] = about(writer, table, "the correction gives it the key of another letter");
    } else if (changed && rival && !take_keys_) {
      doubts[row] = about(writer, table,
                          "the correction gives it the key of a row that is already there; if "
                          "it is meant for that row, add --take-key");
    } else {
      given_.emplace(std::pair(table, key), changed);
    }
  };
  route_all(writer, corrected, [&](const Routing& routing, std::size_t first) {
    for (std::size_t row = 0; row < routing.size(); ++row) {
      if (routing.drops(row) && routing.failure(row) == nullptr)
        doubts[first + row] =
            "with the correction it matches no table; if it is not wanted, use 'dead drop'";
    }
    append_keys(keys, writer, routing);
    for_each_place(writer, routing, first, Rival::Any, judge_key);
  });
  return doubts;
}

}  // namespace weeklyd::deliver
