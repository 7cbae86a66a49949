#pragma once

#include <string>
#include <string_view>

// File names, and the texts in a model, are any bytes. JSON, CSV and Qt hold only Unicode.
namespace lscope {

// Each byte that is not UTF-8 becomes U+FFFD.
std::string validUtf8(std::string_view bytes);

// Each byte that is not UTF-8 becomes a private character, U+10FE00 plus its value, and comes back unchanged.
std::string withBytesEscaped(std::string_view bytes);
std::string withBytesRestored(std::string_view text);

} // namespace lscope
