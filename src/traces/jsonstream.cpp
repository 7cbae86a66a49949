#include "traces/jsonstream.h"

#include "base/strings.h"
#include "traces/jsonmending.h"

#include <format>

namespace lscope {
namespace {

namespace json = simdjson::ondemand;

constexpr std::size_t usualWindow = 256 << 10; // stays in the processor's cache
constexpr std::size_t largestWindow = 64 << 20;
constexpr const char *exportAgain = "Export or copy it again, after the profiler has finished.";

struct Damage : TraceError
{
    using TraceError::TraceError;
};

// simdjson parses whole documents only. So the next stretch of the list or object that is being read gets a bracket
// at each end, and the item that the cut has broken is read again with the stretch after it.
class Walker
{
public:
    Walker(const ReadBytes &read, TraceVisitor &visitor)
        : m_read(read)
        , m_visitor(visitor)
    {}

    Walk run()
    {
        fill(usualWindow);
        if (rest().starts_with("\xFF\xFE") || rest().starts_with("\xFE\xFF"))
            throw TraceError("is in UTF-16", "Save it as UTF-8, or use the file as torch.profiler wrote it.");
        m_start += rest().starts_with("\xEF\xBB\xBF") ? 3 : 0;
        if (take('[')) {
            readItems(Items::Events);
        } else if (take('{')) {
            while (readItems(Items::Members) == Stop::AtEvents)
                readItems(Items::Events);
        } else {
            throw TraceError(rest().empty() ? "is empty" : "is not JSON", howToMakeTrace);
        }
        skipSpace();
        if (!rest().empty())
            throw TraceError(std::format("has more data after the end of its JSON, at byte {}", place(m_start)),
                             "Open one trace at a time.");
        return m_walk;
    }

private:
    enum class Items : std::uint8_t { Members, Events };
    enum class Stop : std::uint8_t { AtCut, AtEvents, AtEnd };

    std::string_view rest() const { return {m_buffer.data() + m_start, m_end - m_start}; }
    std::string place(std::size_t position) const
    {
        return withThousands(static_cast<long long>(m_dropped + position - 1));
    }
    void resumeAt(const char *position) { m_start = position - m_buffer.data(); }

    // The first byte of the buffer is spare, for the opening bracket.
    void fill(std::size_t size)
    {
        std::copy(rest().begin(), rest().end(), m_buffer.begin() + 1);
        m_dropped += m_start - 1;
        m_end -= m_start - 1;
        m_start = 1;
        m_buffer.resize(std::max(m_buffer.size(), size + 2 + simdjson::SIMDJSON_PADDING));
        if (const std::size_t wanted = size - std::min(rest().size(), size); wanted > 0 && !m_hasEnded) {
            const std::size_t got = m_read({m_buffer.data() + m_end, wanted});
            m_end += got;
            m_hasEnded = got < wanted;
        }
    }

    void skipSpace()
    {
        for (; m_start < m_end || !m_hasEnded; ++m_start) {
            if (m_start == m_end)
                fill(usualWindow);
            if (m_start == m_end || !isSpace(m_buffer[m_start]))
                return;
        }
    }

    bool take(char wanted)
    {
        skipSpace();
        const bool isThere = rest().starts_with(wanted);
        m_start += isThere ? 1 : 0;
        return isThere;
    }

    Stop readItems(Items items)
    {
        m_walk.hasEvents |= items == Items::Events;
        for (std::size_t window = usualWindow;;) {
            take(',');
            fill(window);
            const bool seesAll = m_hasEnded;
            try {
                if (const Stop stop = readStretch(items); stop != Stop::AtCut)
                    return stop;
            } catch (const Damage &) {
                if (mend(items) || (items == Items::Events && skipEvent()))
                    continue;
                throw;
            }
            if ((seesAll || m_start == 1) && mend(items))
                continue;
            if (seesAll)
                throw TraceError(std::format("is cut off: it ends after {} bytes", place(m_end)), exportAgain);
            if (m_start == 1 && window >= largestWindow) {
                throw TraceError(
                    std::format("has a single value of over {} MiB, at byte {}", largestWindow >> 20U, place(1)),
                    howToMakeTrace);
            }
            window = m_start == 1 ? 4 * window : usualWindow;
        }
    }

    // Only a window with a fault pays for this. False if it has found nothing to change.
    bool mend(Items items)
    {
        const MendedJson mended = mendJson(rest(), items == Items::Events);
        if (mended.changedEvents == 0)
            return false;
        m_end = m_start + mended.text.size();
        m_buffer.resize(std::max(m_buffer.size(), m_end + 2 + simdjson::SIMDJSON_PADDING));
        std::ranges::copy(mended.text, m_buffer.begin() + static_cast<std::ptrdiff_t>(m_start));
        m_walk.mendedEvents += mended.changedEvents;
        return true;
    }

    // Kineto begins each event on a line of its own. A file with many such faults is damaged in some other way.
    bool skipEvent()
    {
        constexpr std::size_t mostSkipped = 1000;
        for (std::size_t end = rest().find('\n', 1); end != std::string_view::npos; end = rest().find('\n', end + 1)) {
            const std::size_t next = rest().find_first_not_of(" \t\r\n", end);
            if (next != std::string_view::npos && rest()[next] == '{' && rest().starts_with('{') && m_isFaultAtStart) {
                m_start += next;
                return ++m_walk.skippedEvents <= mostSkipped;
            }
        }
        return false;
    }

    Stop readStretch(Items items)
    {
        std::size_t cut = m_hasEnded ? m_end : m_start + rest().rfind('}') + 1;
        std::optional<Stop> stop = readUntil(cut, items);
        if (!stop) { // that brace lies in a string, whose own quotation marks are all escaped
            do
                --cut;
            while (cut > m_start && (m_buffer[cut] != '"' || m_buffer[cut - 1] == '\\'));
            stop = readUntil(cut, items);
        }
        return stop.value_or(Stop::AtCut);
    }

    // Nothing if the cut is within a string.
    std::optional<Stop> readUntil(std::size_t cut, Items items)
    {
        const std::array covered{m_buffer[cut], m_buffer[cut + 1]};
        m_buffer[0] = items == Items::Events ? '[' : '{';
        m_buffer[cut] = items == Items::Events ? ']' : '}';
        m_buffer[cut + 1] = ' ';
        json::document document;
        const simdjson::error_code error = m_parser.iterate(m_buffer.data(), cut + 1, m_buffer.size()).get(document);
        const char *fault = nullptr;
        const std::optional<Stop> stop =
            error == simdjson::SUCCESS ? readDocument(document, m_buffer.data() + cut, items, fault) : std::nullopt;
        std::ranges::copy(covered, m_buffer.begin() + static_cast<std::ptrdiff_t>(cut));
        m_isFaultAtStart = fault != nullptr;
        if (fault)
            throw Damage(std::format("is damaged: its JSON has an error near byte {}", place(fault - m_buffer.data())),
                         exportAgain);
        if (error != simdjson::SUCCESS && error != simdjson::UNCLOSED_STRING)
            throw Damage(std::format("is damaged: it has no JSON between bytes {} and {}", place(1), place(cut)),
                         exportAgain);
        return stop;
    }

    std::optional<Stop> readDocument(json::document &document, const char *cut, Items items, const char *&fault)
    {
        constexpr std::ptrdiff_t longestNumber = 32; // which the end of the file may have broken
        const char *location = nullptr;
        try {
            if (auto stop = items == Items::Events ? readEvents(document, cut) : readMembers(document))
                return stop;
            // Unless our own bracket has closed it, that is still to come.
            if (document.current_location().get(location) != simdjson::SUCCESS)
                return Stop::AtCut;
            resumeAt(location);
            return Stop::AtEnd;
        } catch (const simdjson::simdjson_error &) {
            if (document.current_location().get(location) != simdjson::SUCCESS || cut - location < longestNumber)
                return Stop::AtCut;
        }
        fault = location;
        return std::nullopt;
    }

    std::optional<Stop> readEvents(json::document &document, const char *cut)
    {
        for (json::value event : document.get_array()) {
            const char *start = event.raw_json_token().data();
            resumeAt(start);
            if (start == cut)
                return Stop::AtCut;
            if (*start == ']') { // some versions of Kineto leave a comma after the last
                resumeAt(start + 1);
                return Stop::AtEnd;
            }
            if (*start != '{')
                throw TraceError(std::format("has something other than an event at byte {}", place(m_start)),
                                 howToMakeTrace);
            if (m_visitor.readEvent(event.get_object()))
                resumeAt(document.current_location());
        }
        return std::nullopt;
    }

    std::optional<Stop> readMembers(json::document &document)
    {
        for (json::field member : document.get_object()) {
            resumeAt(member.key().raw() - 1);
            const std::string_view key = member.escaped_key();
            if (const std::string_view token = member.value().raw_json_token();
                key == "traceEvents" && token.starts_with('[')) {
                resumeAt(token.data() + 1);
                return Stop::AtEvents;
            }
            m_visitor.readMember(key, member.value());
        }
        return std::nullopt;
    }

    const ReadBytes &m_read;
    TraceVisitor &m_visitor;
    json::parser m_parser;
    std::vector<char> m_buffer = std::vector<char>(1);
    std::size_t m_start = 1; // of what is still to be read
    std::size_t m_end = 1;
    std::size_t m_dropped = 0;
    bool m_hasEnded = false;
    bool m_isFaultAtStart = false; // in the item that is to be read next
    Walk m_walk;
};

} // namespace

Walk visitTrace(const ReadBytes &read, TraceVisitor &visitor)
{
    return Walker(read, visitor).run();
}

} // namespace lscope
