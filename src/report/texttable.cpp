#include "report/texttable.h"

#include "base/strings.h"

#include <algorithm>
#include <numeric>

namespace lscope {
namespace {

constexpr std::size_t gap = 2;
constexpr std::size_t narrowestText = 8;
// A column goes before a text is cut below this.
constexpr std::size_t comfortableText = 28;

struct TextColumn
{
    DataFrame::Field field;
    std::vector<std::string> cells; // the title first
    std::size_t width = 0;

    bool isText() const { return field.unit == Unit::Text; }
};

std::size_t totalWidth(const std::vector<TextColumn> &columns, std::size_t textLimit)
{
    std::size_t total = 0;
    for (const TextColumn &column : columns)
        total += (column.isText() ? std::min(column.width, textLimit) : column.width) + (total > 0 ? gap : 0);
    return total;
}

void fit(std::vector<TextColumn> &columns, std::size_t width)
{
    while (totalWidth(columns, std::max(comfortableText, width * 2 / 5)) > width) {
        const auto least = std::ranges::max_element(columns, {}, [](const TextColumn &column) {
            return std::pair(column.field.priority, &column); // of equals, the rightmost
        });
        if (least->field.priority == 0)
            break;
        columns.erase(least);
    }
    std::size_t limit = width;
    while (limit > narrowestText && totalWidth(columns, limit) > width)
        --limit;
    for (TextColumn &column : columns) {
        if (column.isText())
            column.width = std::min(column.width, limit);
    }
}

} // namespace

std::string toTextTable(const DataFrame &frame, std::size_t width)
{
    std::vector<TextColumn> columns;
    for (std::size_t field = 0; field < frame.fields.size(); ++field) {
        TextColumn column{frame.fields[field], {std::string(frame.fields[field].title)}};
        for (std::size_t row = 0; row < frame.rowCount; ++row)
            column.cells.push_back(printable(frame.text(row, field)));
        for (const std::string &cell : column.cells)
            column.width = std::max(column.width, characterCount(cell));
        columns.push_back(std::move(column));
    }
    if (width > 0)
        fit(columns, width);

    std::string out;
    for (std::size_t row = 0; row <= frame.rowCount; ++row) {
        std::string line;
        for (const TextColumn &column : columns) {
            // The end of a path says the most.
            const auto shorten = column.field.name.ends_with("path") ? shortenedAtStart : shortened;
            const std::string cell = shorten(column.cells[row], column.width);
            const std::string padding(column.width - characterCount(cell), ' ');
            line += (column.isText() ? cell + padding : padding + cell) + std::string(gap, ' ');
        }
        line.erase(line.find_last_not_of(' ') + 1);
        out += line + '\n';
    }
    return out;
}

std::string wrapped(std::string_view text, std::size_t width, std::size_t indent)
{
    const std::string clean = printable(text);
    std::string out;
    std::size_t used = 0;
    bool isFirst = true;
    for (const std::string_view word : split(clean, ' ')) {
        const std::size_t length = characterCount(word);
        if (width > 0 && used > indent && used + 1 + length > width) {
            out += '\n' + std::string(indent, ' ');
            used = indent;
        } else if (!isFirst) {
            out += ' ';
            ++used;
        }
        out += word;
        used += length;
        isFirst = false;
    }
    return out + '\n';
}

std::vector<std::string> treeLines(const std::vector<Module> &modules, const RowIds &rows)
{
    std::vector<std::int32_t> lastChild(modules.size(), -1);
    for (const std::int32_t row : rows) {
        if (row > 0)
            lastChild[modules[row].parent] = row;
    }
    std::vector<std::string> lines;
    std::vector<std::string> stems{""}; // by depth: what stands before a child of the module at that depth
    for (const std::int32_t row : rows) {
        const Module &module = modules[row];
        if (row == 0) {
            lines.emplace_back();
            continue;
        }
        const bool isLast = lastChild[module.parent] == row;
        stems.resize(module.depth);
        lines.push_back(stems.back() + (isLast ? "└─ " : "├─ "));
        stems.push_back(stems.back() + (isLast ? "   " : "│  "));
    }
    return lines;
}

} // namespace lscope
