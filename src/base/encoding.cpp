#include "base/encoding.h"

#include <openssl/asn1.h>

#include <algorithm>

namespace lscope {
namespace {

// Of the character that the bytes start with; 0 unless it is well-formed UTF-8.
std::size_t characterLength(std::string_view bytes)
{
    unsigned long character = 0;
    const int length = UTF8_getc(reinterpret_cast<const unsigned char *>(bytes.data()),
                                 static_cast<int>(std::min<std::size_t>(bytes.size(), 4)), &character);
    return length > 0 && character <= 0x10FFFF ? static_cast<std::size_t>(length) : 0;
}

bool startsWithEscape(std::string_view text)
{
    return (text.starts_with("\xF4\x8F\xBA") || text.starts_with("\xF4\x8F\xBB")) && characterLength(text) == 4;
}

std::string escapeOf(unsigned char byte)
{
    return {'\xF4', '\x8F', static_cast<char>(0xB8U | byte >> 6U), static_cast<char>(0x80U | (byte & 0x3FU))};
}

} // namespace

std::string validUtf8(std::string_view bytes)
{
    std::string text;
    text.reserve(bytes.size());
    while (!bytes.empty()) {
        const std::size_t length = characterLength(bytes);
        text += length > 0 ? bytes.substr(0, length) : "\uFFFD";
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return text;
}

std::string withBytesEscaped(std::string_view bytes)
{
    std::string text;
    while (!bytes.empty()) {
        // A name that really holds one of the private characters has its bytes escaped too.
        const std::size_t length = startsWithEscape(bytes) ? 0 : characterLength(bytes);
        if (length > 0)
            text += bytes.substr(0, length);
        else
            text += escapeOf(bytes.front());
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return text;
}

std::string withBytesRestored(std::string_view text)
{
    std::string bytes;
    while (!text.empty()) {
        const bool isEscape = startsWithEscape(text);
        bytes += isEscape ? static_cast<char>((text[2] & 0x03) << 6 | (text[3] & 0x3F)) : text.front();
        text.remove_prefix(isEscape ? 4 : 1);
    }
    return bytes;
}

} // namespace lscope
