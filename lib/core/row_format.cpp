#include "core/row_format.h"

#include <zstd.h>

#include "core/text.h"
#include "core/units.h"

namespace weeklyd {
namespace {

constexpr std::string_view kMagic = "weeklyd-rows/1\n";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kNull = "-,";

void put(std::string& out, Value value) {
  if (!value) {
    out += kNull;
    return;
  }
  out.append(std::to_string(value->size())).append(1, ':').append(*value).append(1, ',');
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  bool skip(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  Value value() { return skip(kNull) ? Value() : text(); }

  std::string_view text() {
    const std::string_view digits = rest_.substr(0, rest_.find(':'));
    const auto size = parse_number<std::size_t>(digits);
    if (!size || !skip(digits) || !skip(":") || *size > rest_.size()) damaged();
    const std::string_view bytes = rest_.substr(0, *size);
    rest_.remove_prefix(*size);
    if (!skip(",")) damaged();
    return bytes;
  }

  std::size_t count() {
    const auto number = parse_number<std::size_t>(text());
    if (!number) damaged();
    return *number;
  }

  [[noreturn]] static void damaged() { throw FormatError("the stored row is damaged"); }

 private:
  std::string_view rest_;
};

Columns read_columns(Reader& in) {
  Columns columns;
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::string_view name = in.text();
    const std::string_view declared = in.text();
    try {
      columns.push_back({.name = std::string(name), .type = Type::parse(declared, in.text())});
    } catch (const std::invalid_argument&) {
      Reader::damaged();
    }
  }
  if (columns.empty()) Reader::damaged();
  return columns;
}

/// Piece by piece, since the size that a damaged frame states may be any.
std::string decompress(std::string_view bytes) {
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                        ZSTD_freeDCtx);
  std::string encoded(
      std::min<std::uint64_t>(ZSTD_getFrameContentSize(bytes.data(), bytes.size()), 4 * kMiB),
      '\0');
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  for (std::size_t size = 0;; encoded.resize(2 * size + 1)) {
    ZSTD_outBuffer out{encoded.data(), encoded.size(), size};
    const std::size_t left = ZSTD_decompressStream(context.get(), &out, &in);
    size = out.pos;
    if (left == 0 && in.pos == in.size) {
      encoded.resize(size);
      return encoded;
    }
    if (left == 0 || ZSTD_isError(left) != 0 || size < encoded.size()) Reader::damaged();
  }
}

}  // namespace

std::string encode_rows(Rows rows) {
  const Columns& columns = rows.columns();
  std::string out(kMagic);
  out.reserve(rows.bytes() + 64 * columns.size());
  put(out, std::to_string(columns.size()));
  for (const Column& column : columns) {
    put(out, column.name);
    put(out, column.type.declared);
    put(out, column.type.charset);
  }
  put(out, std::to_string(rows.size()));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < columns.size(); ++column)
      put(out, rows.value(row, column));
  }
  return out;
}

std::string compress(std::string encoded) {
  if (encoded.size() < 2 * kKiB) return encoded;
  const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                        ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  // Without it, a damaged frame may decode into other values.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame;
  frame.resize_and_overwrite(ZSTD_compressBound(encoded.size()), [&](char* out, std::size_t room) {
    const std::size_t size =
        ZSTD_compress2(context.get(), out, room, encoded.data(), encoded.size());
    return size < encoded.size() ? size : 0;  // An error is a very large size too.
  });
  return frame.empty() ? std::move(encoded) : std::move(frame);
}

RowBuffer decode_rows(std::string_view bytes) {
  const bool compressed = bytes.starts_with(kZstdMagic);
  const std::string decompressed = compressed ? decompress(bytes) : "";
  Reader in(compressed ? decompressed : bytes);
  if (!in.skip(kMagic)) {
    throw FormatError("the stored row is damaged, or in the format of a later weeklyd");
  }
  RowBuffer rows(std::make_shared<const Columns>(read_columns(in)));
  std::vector<Value> values(rows.columns().size());
  for (std::size_t left = in.count(); left > 0; --left) {
    for (Value& value : values) value = in.value();
    rows.append(values);
  }
  if (!in.done()) Reader::damaged();
  return rows;
}

}  // namespace weeklyd
