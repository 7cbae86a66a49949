#include "modelfile/picklescan.h"

#include "base/strings.h"

#include <algorithm>

namespace lscope {
namespace {

constexpr auto unknown = std::string_view::npos;

// The bytes that follow an opcode.
std::size_t operandLength(char opcode, std::string_view rest)
{
    const std::string_view one(&opcode, 1);
    if (contains("()tN]}eusaRQb\x81\x85\x86\x87\x88\x89", one))
        return 0;
    if (contains("Kqh\x80", one))
        return 1;
    if (opcode == 'c') { // GLOBAL: a module's line and a name's line
        const std::size_t end = rest.find('\n', rest.find('\n') + 1);
        return end == unknown ? unknown : end + 1;
    }
    if (opcode == 'X') // BINUNICODE
        return 4 + littleEndian(rest.substr(0, 4));
    if (opcode == '\x8a') // LONG1
        return 1 + littleEndian(rest.substr(0, 1));
    return opcode == 'M' ? 2 : contains("Jrj", one) ? 4 : opcode == 'G' ? 8 : unknown;
}

} // namespace

ObjectCensus countPickledObjects(std::string_view pickle)
{
    constexpr char newObject = '\x81';
    constexpr char build = 'b';
    ObjectCensus census;
    for (int open = 0; !pickle.empty();) {
        const char opcode = pickle.front();
        pickle.remove_prefix(1);
        if (opcode == newObject) {
            ++census.count;
            census.deepest = std::max(census.deepest, open++);
        } else if (opcode == build) {
            --open;
        }
        pickle.remove_prefix(std::min(operandLength(opcode, pickle), pickle.size()));
    }
    return census;
}

} // namespace lscope
