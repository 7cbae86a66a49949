#include "analysis/links.h"

#include <algorithm>

namespace lscope {
namespace {

using Kind = Subject::Kind;

bool isOperatorOf(const Profile &profile, const Operator &op, const Subject &subject)
{
    return op.name == subject.op && (subject.module < 0 || profile.steps[op.step].module == subject.module);
}

bool isStepOf(const Profile &profile, std::int32_t step, const Subject &subject)
{
    const std::int32_t module = profile.steps[step].module;
    switch (subject.kind) {
    case Kind::Module:
        return module >= subject.module && module < profile.modules[subject.module].subtreeEnd;
    case Kind::Layer:
        return module == subject.module;
    case Kind::Type:
        return profile.modules[module].type == profile.modules[subject.module].type;
    default:
        return false;
    }
}

} // namespace

Mask stepsOf(const Profile &profile, const Subject &subject)
{
    Mask steps(profile.steps.size());
    if (subject.kind == Kind::Operator) {
        for (const Operator &op : profile.operators) {
            if (isOperatorOf(profile, op, subject))
                steps[op.step] = true;
        }
    } else if (subject.kind == Kind::Step) {
        if (subject.step >= 0 && subject.step < std::ssize(steps))
            steps[subject.step] = true;
    } else if (subject.kind != Kind::Nothing) {
        for (std::int32_t step = 0; step < std::ssize(profile.steps); ++step)
            steps[step] = isStepOf(profile, step, subject);
    }
    return steps;
}

Mask stepsOf(const Table &table, const RowIds &rows)
{
    if (!table.profile)
        return {};
    Mask isListed(table.rows.size());
    for (const std::int32_t row : rows)
        isListed[row] = true;
    // A parent that is slower says nothing of each child, so the compare view does not pass its rows down.
    if (table.view == View::Tree) {
        for (std::size_t row = 1; row < isListed.size(); ++row)
            isListed[row] = isListed[row] || isListed[(*table.modules)[row].parent];
    }
    Mask steps(table.profile->steps.size());
    for (const std::int32_t row : table.view == View::Peak ? rows : RowIds()) {
        if (const std::int32_t maker = table.rows[row].subject.step; maker >= 0)
            steps[maker] = true;
    }
    for (std::size_t item = 0; item < table.rowOfItem.size(); ++item) {
        if (isListed[table.rowOfItem[item]])
            steps[table.isByOperator() ? table.profile->operators[item].step : item] = true;
    }
    return steps;
}

Mask relatedRows(const Table &table, const Subject &subject)
{
    Mask rows(table.rows.size());
    if (!table.profile)
        return rows;
    const Profile &profile = *table.profile;
    const Mask steps = stepsOf(profile, subject);
    for (std::size_t row = 0; table.view == View::Peak && row < rows.size(); ++row) {
        const std::int32_t maker = table.rows[row].subject.step;
        rows[row] = maker >= 0 && steps[maker];
    }
    const auto isRelated = [&](std::size_t item) -> bool {
        if (!table.isByOperator())
            return steps[item];
        const Operator &op = profile.operators[item];
        return subject.kind == Kind::Operator ? isOperatorOf(profile, op, subject) : steps[op.step];
    };
    for (std::size_t item = 0; item < table.rowOfItem.size(); ++item) {
        if (isRelated(item))
            rows[table.rowOfItem[item]] = true;
    }
    return rows;
}

std::int32_t rowOf(const Table &table, const Subject &subject)
{
    if (subject.kind == Kind::Nothing)
        return -1;
    if (subject.kind == Kind::Start)
        return table.view == View::Calls ? 0 : -1;
    if (table.isTree() && subject.module >= 0 && subject.kind != Kind::Type)
        return subject.module;
    if (subject.kind == Kind::Step && table.view == View::Calls)
        return subject.step + 1 < std::ssize(table.rows) ? subject.step + 1 : -1;
    const Mask related = relatedRows(table, subject);
    if (std::ranges::count(related, true) != 1)
        return -1;
    return static_cast<std::int32_t>(std::ranges::find(related, true) - related.begin());
}

View homeViewOf(const Subject &subject)
{
    switch (subject.kind) {
    case Kind::Start:
    case Kind::Step:
        return View::Calls;
    case Kind::Layer:
        return View::Layers;
    case Kind::Type:
        return View::Types;
    case Kind::Operator:
        return subject.module < 0 ? View::Operators : View::Mixed;
    default:
        return View::Tree;
    }
}

Subject carriedOver(const Subject &subject, const std::vector<Module> &from, const Profile &to)
{
    if (subject.module < 0 || subject.kind == Kind::Type)
        return {};
    const auto module = std::ranges::find(to.modules, from[subject.module].path, &Module::path);
    if (module == to.modules.end())
        return {};
    const auto index = static_cast<std::int32_t>(module - to.modules.begin());
    if (subject.kind == Kind::Step && subject.step < std::ssize(to.steps) && to.steps[subject.step].module == index)
        return {Kind::Step, index, subject.step};
    return {Kind::Module, index};
}

} // namespace lscope
