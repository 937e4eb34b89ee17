#include "mysql/client/sql.h"

#include <iconv.h>
#include <mysql.h>

#include <memory>

namespace weeklyd::mysql {
namespace {

const MARIADB_CHARSET_INFO* charset_info(const std::string& charset) {
  return mariadb_get_charset_by_name(charset.c_str());
}

std::optional<std::string> convert(std::string_view bytes, const char* from, const char* to) {
  iconv_t opened = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(4 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (iconv(converter.get(), &in, &unread, &out, &room) != 0) return std::nullopt;
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::size_t character_count(std::string_view bytes, const std::string& charset) {
  const MARIADB_CHARSET_INFO* info = charset_info(charset);
  if (info == nullptr || info->mb_valid == nullptr) return bytes.size();
  std::size_t count = 0;
  for (; !bytes.empty(); ++count) {
    const std::size_t width = std::max(info->mb_valid(bytes.begin(), bytes.end()), 1U);
    bytes.remove_prefix(std::min(width, bytes.size()));
  }
  return count;
}

std::optional<std::string> to_utf8(std::string_view bytes, const std::string& charset) {
  const MARIADB_CHARSET_INFO* info = charset_info(charset);
  if (info == nullptr) return std::nullopt;
  return convert(bytes, info->encoding, "UTF-8");
}

std::optional<std::string> from_utf8(std::string_view text, const std::string& charset) {
  const MARIADB_CHARSET_INFO* info = charset_info(charset);
  if (info == nullptr) return std::nullopt;
  return convert(text, "UTF-8", info->encoding);
}

std::size_t widest_character(const std::string& charset) {
  const MARIADB_CHARSET_INFO* info = charset_info(charset);
  return info == nullptr ? 4 : info->char_maxlen;
}

}  // namespace weeklyd::mysql
