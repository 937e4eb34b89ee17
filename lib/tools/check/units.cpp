// Whether the systemd services can reach what the configuration names. They run as another user
// than `check` mostly does, and in a sandbox.

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "config/load.h"
#include "core/text.h"
#include "tools/check/check.h"
#include "tools/check/unit_file.h"

namespace weeklyd::check {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& path) {
  std::error_code unreadable;
  const fs::path real = weakly_canonical(absolute(path), unreadable);
  return unreadable ? path : real;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return (real_path(path) / "").string().starts_with((real_path(folder) / "").string());
}

/// To a unit, '%' starts a specifier.
std::string unit_text(const std::string& text) { return boost::replace_all_copy(text, "%", "%%"); }

fs::path config_file_of(const UnitFile& unit) {
  fs::path file = config::kDefaultFile;
  std::string before;
  for (const std::string& word : unit.words("ExecStart")) {
    if (before == "-c" || before == "--config") file = word;
    if (word.starts_with("--config=")) file = word.substr(word.find('=') + 1);
    before = word;
  }
  return file;
}

/// A service's view of the file system. Borrows its arguments.
class Sandbox {
 public:
  Sandbox(const UnitFile& unit, const passwd& user, Section& section)
      : unit_(unit), user_(user.pw_uid), section_(section) {
    int count = 0;
    getgrouplist(user.pw_name, user.pw_gid, nullptr, &count);
    groups_.resize(static_cast<std::size_t>(count));
    getgrouplist(user.pw_name, user.pw_gid, groups_.data(), &count);
    for (const char* key : {"Group", "SupplementaryGroups"}) {
      for (const std::string& name : unit.words(key)) {
        const group* found = getgrnam(name.c_str());
        groups_.push_back(found != nullptr ? found->gr_gid
                                           : parse_number<gid_t>(name).value_or(user.pw_gid));
      }
    }
  }

  void check_configuration(const fs::path& file) {
    check_sight("its configuration", file);
    if (const auto barrier = barrier_to(file, S_IROTH)) {
      section_.error(fmt::format("cannot read its configuration; let group {} read {}",
                                 unit_.last("Group"), barrier->path.string()));
    }
  }

  void check_file(const config::NamedFile& file) {
    const auto named = [&](const char* key) {
      std::optional<std::string> source;
      for (const std::string& value : unit_.all(key)) {
        const std::size_t colon = std::min(value.find(':'), value.size());
        if (value.substr(0, colon) == unit_text(file.credential))
          source = value.substr(std::min(colon + 1, value.size()));
      }
      return source;
    };
    if (named("LoadCredentialEncrypted")) return;
    const auto source = named("LoadCredential");
    if (source && real_path(*source) == real_path(unit_text(file.path))) return;
    if (!source && line_to_show(file.path).empty() && !barrier_to(file.path, S_IROTH)) return;
    report(source ? fmt::format("would read {} in place of {}", *source, file.path)
                  : "cannot read " + file.path,
           fmt::format("LoadCredential={}:{}", unit_text(file.credential), unit_text(file.path)));
  }

  void check_socket(const fs::path& socket) {
    check_sight("the socket", socket);
    const auto barrier = barrier_to(socket, S_IWOTH);
    if (!barrier) return;
    const std::string problem = "may not use the socket " + socket.string();
    const group* owners = barrier->group ? getgrgid(*barrier->group) : nullptr;
    owners != nullptr && owners->gr_gid != 0
        ? report(problem, fmt::format("SupplementaryGroups={}", owners->gr_name))
        : report(fmt::format("{}; change the mode or the group of {}, or use 'host'", problem,
                             barrier->path.string()),
                 "");
  }

  void check_variable(const std::string& name) {
    std::vector<std::string> settings = unit_.words("Environment");
    for (const std::string& file : unit_.all("EnvironmentFile")) {
      std::ifstream lines(file.substr(file.starts_with('-') ? 1 : 0));
      if (!lines && errno == EACCES) return;  // Then only root can tell.
      for (std::string line; std::getline(lines, line);) settings.push_back(line);
    }
    if (std::ranges::any_of(settings,
                            [&](const std::string& one) { return one.starts_with(name + '='); }))
      return;
    report(fmt::format("has no variable {0}; put the line {0}=... in /etc/weeklyd/environment, "
                       "which only root should be able to read",
                       name),
           "EnvironmentFile=/etc/weeklyd/environment");
  }

  void check_state_dir(const fs::path& folder) {
    std::vector<std::string> writable = unit_.words("ReadWritePaths");
    for (const std::string& name : unit_.words("StateDirectory")) {
      if (is_within(folder, "/var/lib/" + name)) return;
    }
    for (const std::string& name : unit_.words("RuntimeDirectory")) {
      if (is_within(folder, "/run/" + name)) return;
    }
    check_sight("its state_dir", folder);
    if (unit_.last("ProtectSystem") == "strict" &&
        std::ranges::none_of(writable, [&](const std::string& path) {
          return is_within(folder, path.substr(path.starts_with('-') ? 1 : 0));
        })) {
      report(
          fmt::format("cannot write to its state_dir, {}, which must exist and belong to user {}",
                      folder.string(), unit_.last("User")),
          fmt::format("ReadWritePaths={0}{1}{0}", folder.string().contains(' ') ? "'" : "",
                      unit_text(folder)));
    } else if (access(folder.c_str(), F_OK) != 0 || barrier_to(folder, S_IWOTH)) {
      report(fmt::format("needs its state_dir, {}, to exist and to belong to user {}",
                         folder.string(), unit_.last("User")),
             "");
    }
  }

 private:
  /// A file or folder whose mode keeps the service out.
  struct Barrier {
    fs::path path;
    std::optional<gid_t> group;  ///< If that would let it in.
  };

  /// `wanted` is a bit of the mode as others have it.
  [[nodiscard]] std::optional<Barrier> barrier_to(const fs::path& target, mode_t wanted) const {
    // The way to a link must be open as well as the way to where it leads.
    if (target.has_relative_path()) {
      if (auto barrier = barrier_to(target.parent_path(), S_IXOTH)) return barrier;
    }
    const fs::path real = real_path(target);
    fs::path path;
    for (const fs::path& part : real) {
      path /= part;
      struct stat file{};
      if (user_ == 0 || stat(path.c_str(), &file) != 0) break;
      const mode_t bit = path == real ? wanted : S_IXOTH;
      const unsigned shift = file.st_uid == user_                          ? 6
                             : std::ranges::contains(groups_, file.st_gid) ? 3
                                                                           : 0;
      if ((file.st_mode & (bit << shift)) != 0) continue;
      return Barrier{path,
                     (file.st_mode & (bit << 3U)) != 0 ? std::optional(file.st_gid) : std::nullopt};
    }
    return std::nullopt;
  }

  /// Empty unless the sandbox hides `path`.
  [[nodiscard]] std::string line_to_show(const fs::path& path) const {
    const auto is_in = [&](std::initializer_list<const char*> folders) {
      return std::ranges::any_of(folders,
                                 [&](const char* folder) { return is_within(path, folder); });
    };
    if (unit_.is_on("ProtectHome") && is_in({"/home", "/root", "/run/user"}))
      return "ProtectHome=read-only";
    return unit_.is_on("PrivateTmp") && is_in({"/tmp", "/var/tmp"}) ? "PrivateTmp=no" : "";
  }

  void check_sight(std::string_view what, const fs::path& path) {
    if (const std::string line = line_to_show(path); !line.empty())
      report(fmt::format("cannot see {}, {}", what, path.string()), line);
  }

  /// Servers may share a file.
  void report(const std::string& problem, const std::string& line) {
    if (!std::ranges::contains(section_.findings, problem, &mysql::Finding::problem))
      section_.error(problem, line);
  }

  const UnitFile& unit_;
  uid_t user_;
  std::vector<gid_t> groups_;
  Section& section_;
};

std::optional<Section> check_unit(const std::string& name, const fs::path& file, config::Use use) {
  const auto unit = UnitFile::find(name + ".service");
  if (!unit || real_path(config_file_of(*unit)) != real_path(file)) return std::nullopt;
  Section section{
      .subject = "service " + name, .unit = name, .summary = "it can reach what the file names"};
  const passwd* user = getpwnam(unit->last("User").empty() ? "root" : unit->last("User").c_str());
  if (user == nullptr) {
    section.warn(fmt::format("there is no user {}; run systemd-sysusers", unit->last("User")));
    section.summary.clear();
    return section;
  }
  const config::Config config = config::load(file, use);
  Sandbox sandbox(*unit, *user, section);
  sandbox.check_configuration(file);
  if (use == config::Use::Drain) sandbox.check_state_dir(config.state_dir);
  for (const config::Server& server : config.servers) {
    for (const config::NamedFile& named : server.files) sandbox.check_file(named);
    if (!server.addresses[0].socket.empty()) sandbox.check_socket(server.addresses[0].socket);
    if (!server.password_variable.empty()) sandbox.check_variable(server.password_variable);
  }
  return section;
}

}  // namespace

std::vector<Section> check_units(const fs::path& file, const config::Config& config) {
  std::vector<Section> sections;
  const auto add = [&](const std::string& name, config::Use use) {
    if (auto section = check_unit(name, file, use)) sections.push_back(std::move(*section));
  };
  if (!config.pipelines.empty()) add("weeklyd", config::Use::Drain);
  if (config.idgen) add("weeklyd-idgen", config::Use::Idgen);
  return sections;
}

}  // namespace weeklyd::check
