#include "live/packedevents.h"

#include "base/hostmemory.h"

#include <algorithm>
#include <bit>
#include <cstring>

// An event is four words, and is kept as their differences from the last event of its kind: a byte for the kind, four
// bits for the length of each difference, and those without their leading zero bytes.
namespace lscope {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t headBytes = 3;
constexpr std::size_t wordBytes = sizeof(std::uint64_t);

// What changes most comes lowest. The kind is left out.
std::array<std::uint64_t, 4> wordsOf(const Event &event)
{
    const auto joined = [](std::uint32_t low, std::uint32_t high) { return low | std::uint64_t{high} << 32U; };
    return {joined(event.subject, event.flags | event.thread << 8U | event.detail << 16U),
            joined(event.operands, event.text), static_cast<std::uint64_t>(event.amount),
            static_cast<std::uint64_t>(event.key)};
}

Event eventOf(std::uint8_t kind, const std::array<std::uint64_t, 4> &words)
{
    return {.kind = static_cast<Event::Kind>(kind),
            .flags = static_cast<std::uint8_t>(words[0] >> 32U),
            .thread = static_cast<std::uint8_t>(words[0] >> 40U),
            .detail = static_cast<std::uint8_t>(words[0] >> 48U),
            .subject = static_cast<std::int32_t>(words[0]),
            .operands = static_cast<OperandsId>(words[1]),
            .text = static_cast<TextId>(words[1] >> 32U),
            .amount = static_cast<std::int64_t>(words[2]),
            .key = static_cast<std::int64_t>(words[3])};
}

// The sign goes into the lowest bit, so that a small step back is a small number too.
std::uint64_t zigzagged(std::uint64_t difference)
{
    return difference << 1U ^ -(difference >> 63U);
}

// Without the leading zero bytes. They are counted from the other end, which is far quicker on AMD's processors.
std::uint32_t bytesIn(std::uint64_t code)
{
    return wordBytes - static_cast<std::uint32_t>(std::countr_zero(__builtin_bswap64(code))) / 8;
}

std::uint64_t unzigzagged(std::uint64_t code)
{
    return code >> 1U ^ -(code & 1U);
}

} // namespace

void PackedEvents::makeRoom(std::size_t bytes)
{
    constexpr std::size_t bytesAtOnce = std::size_t{64} << 10;
    if (m_bytes.size() + bytes <= m_readyBytes)
        return;
    m_readyBytes = m_bytes.size() + bytesAtOnce;
    if (m_readyBytes > m_bytes.capacity())
        m_bytes.reserve(std::max(firstBlockBytes, 2 * m_readyBytes));
    providePages(m_bytes.data() + m_bytes.size(), bytesAtOnce);
}

void PackedEvents::append(std::span<const Event> events)
{
    constexpr std::size_t batch = 128;
    m_count += events.size();
    std::array<std::uint8_t, batch *(headBytes + sizeof(Words))> buffer; // NOLINT(*-member-init)
    for (; !events.empty(); events = events.subspan(std::min(batch, events.size()))) {
        std::uint8_t *out = buffer.data();
        for (const Event &event : events.first(std::min(batch, events.size()))) {
            const Words words = wordsOf(event);
            Words &last = m_last[static_cast<std::size_t>(event.kind)];
            auto head = static_cast<std::uint32_t>(event.kind);
            std::uint8_t *start = std::exchange(out, out + headBytes);
#pragma GCC unroll 4
            for (std::size_t index = 0; index < words.size(); ++index) {
                const std::uint64_t code = zigzagged(words[index] - std::exchange(last[index], words[index]));
                const std::uint32_t length = bytesIn(code);
                std::memcpy(out, &code, wordBytes); // a fixed size is far quicker, and the rest is written over
                out += length;
                head |= length << (8 + 4 * index);
            }
            std::memcpy(start, &head, headBytes);
        }
        makeRoom(out - buffer.data());
        m_bytes.insert(m_bytes.end(), buffer.data(), out);
    }
}

void PackedEvents::moveInFrontOf(std::vector<Event> &events)
{
    if (m_count == 0)
        return;
    events.insert(events.begin(), m_count, {});
    m_bytes.resize(m_bytes.size() + wordBytes); // so that whole words can be read
    m_last = {};
    const std::uint8_t *in = m_bytes.data();
    for (Event &event : std::span(events).first(m_count)) {
        const std::uint8_t kind = in[0];
        std::uint32_t lengths = in[1] | in[2] << 8U;
        in += headBytes;
        for (std::uint64_t &word : m_last[kind]) {
            const std::uint32_t length = std::exchange(lengths, lengths >> 4U) & 0xFU;
            std::uint64_t code = 0;
            std::memcpy(&code, in, wordBytes);
            word += unzigzagged(length == wordBytes ? code : code & ((std::uint64_t{1} << 8 * length) - 1));
            in += length;
        }
        event = eventOf(kind, m_last[kind]);
    }
    m_bytes.clear();
    m_count = 0;
    m_last = {};
}

} // namespace lscope
