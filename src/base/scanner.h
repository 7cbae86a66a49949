#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lscope {

// Reads tokens from a text, skipping the spaces between them. Copy it to go back later.
class Scanner
{
public:
    struct Fault : std::runtime_error
    {
        Fault(std::size_t offset, const std::string &reason)
            : std::runtime_error(reason)
            , offset(offset)
        {}

        std::size_t offset;
    };

    explicit Scanner(std::string_view text);

    bool atEnd() const { return m_rest.empty(); }
    bool atOneOf(std::string_view characters) const;
    bool atDigit() const;
    bool atLetter() const;
    bool atInteger() const;

    bool take(std::string_view token);
    bool takeWord(std::string_view lowerCaseWord);
    void require(std::string_view token);
    void skip() { advance(atEnd() ? 0 : 1); }

    std::string_view word(); // letters, digits, underscores and dots
    std::int64_t integer();
    double real();
    // In quotation marks, or else bare up to one of the stop characters.
    std::string string(std::string_view stops);

    [[noreturn]] void fail(const std::string &reason) const;
    [[noreturn]] void expected(std::string_view what) const;

private:
    void advance(std::size_t length);

    std::string_view m_text;
    std::string_view m_rest;
};

} // namespace lscope
