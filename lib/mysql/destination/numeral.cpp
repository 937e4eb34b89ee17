#include "mysql/destination/numeral.h"

#include "core/text.h"

namespace weeklyd::mysql {

std::optional<Numeral> Numeral::parse(std::string_view text) {
  constexpr auto npos = std::string_view::npos;
  Numeral number;
  if (text.starts_with('-')) text.remove_prefix(1);
  if (const std::size_t e = text.find('e'); e != npos) {
    const auto exponent =
        parse_number<short>(text.substr(text.substr(e).starts_with("e+") ? e + 2 : e + 1));
    if (!exponent) return std::nullopt;
    number.exponent = *exponent;
    text = text.substr(0, e);
  }
  const std::size_t point = text.find('.');
  const std::string_view fraction = point == npos ? "" : text.substr(point + 1);
  std::string& digits = number.digits.append(text.substr(0, point)).append(fraction);
  if (digits.empty() || digits.find_first_not_of("0123456789") != npos) return std::nullopt;

  const std::size_t kept = digits.find_last_not_of('0') + 1;
  if (kept == 0) return Numeral();
  number.exponent += static_cast<int>(digits.size() - kept) - static_cast<int>(fraction.size());
  digits.resize(kept);
  digits.erase(0, digits.find_first_not_of('0'));
  return number;
}

}  // namespace weeklyd::mysql
