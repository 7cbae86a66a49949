#include "analysis/tables/links.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

using Kind = Subject::Kind;

class QueryTest : public QObject
{
    Q_OBJECT

    const Views m_views = viewsOf(smallProfile());

    RowIds rows(View view, const Query &query) const { return selectRows(*m_views.table(view), query); }
    RowIds calls(const char *filter) const { return rows(View::Calls, {.filter = filter}); }

private slots:
    void sortsByValueWithBlanksLast()
    {
        QCOMPARE(rows(View::Calls, {.sort = "time"}), (RowIds{2, 5, 4, 1, 3, 0}));
        QCOMPARE(rows(View::Calls, {.sort = "time_ns", .reversed = true}), (RowIds{3, 1, 4, 5, 2, 0}));
        QCOMPARE(rows(View::Calls, {.sort = "memory", .top = 3}), (RowIds{1, 2, 4}));
        QCOMPARE(rows(View::Tree, {.depth = 1}), (RowIds{0, 1, 2, 4, 5}));
    }

    void pathsSortAsPeopleCount()
    {
        const Views views = viewsOf(longProfile(12));
        QCOMPARE(selectRows(*views.table(View::Layers), {.sort = "path", .reversed = true, .top = 3}),
                 (RowIds{11, 10, 9}));
    }

    void filtersByTextAndConditions()
    {
        QCOMPARE(calls("LINEAR"), (RowIds{2, 4, 5}));
        QCOMPARE(calls("aten::add"), (RowIds{3}));
        QCOMPARE(calls("block linear"), (RowIds{2, 4}));
        QCOMPARE(calls("type:lin time>0.2us memory>=200B"), (RowIds{2}));
        QCOMPARE(calls("time <= 0.1 µs"), (RowIds{1, 3}));
        QCOMPARE(calls("path=block"), (RowIds{3}));
        QCOMPARE(calls("settings:\"3, 8\" macs=5k"), (RowIds{1}));
        QCOMPARE(calls("peak>11KiB"), (RowIds{2}));
        QCOMPARE(calls("=head"), (RowIds{5}));
    }

    void filtersAsProgrammersTypeThem()
    {
        for (const char *filter : {"type==Linear", "type == 'Linear'", "type:'Linear'", "'linear'"})
            QCOMPARE(calls(filter), (RowIds{2, 4, 5}));
        QCOMPARE(calls("type!=linear time>0"), (RowIds{1, 3}));
        QCOMPARE(calls("settings=='3, 8'"), (RowIds{1}));
        QCOMPARE(calls("macs == 700 and time != 400ns"), (RowIds{4}));
        QCOMPARE(calls("op==aten::add_"), (RowIds{3}));
        QCOMPARE(calls("op!=aten::add_ && macs<=700"), (RowIds{2, 4, 5}));
        QCOMPARE(calls("aten:"), calls("aten::"));
        QCOMPARE(calls("'tpye:linear'"), RowIds());
    }

    void aBadConditionIsAnErrorRatherThanNoRows()
    {
        for (const char *filter : {"tpye:linear", "tpye==linear", "tpye != 'linear'", "tpye = linear", "tpye>x"})
            VERIFY_CONTAINS(problemOf([&] { calls(filter); }).message, "no column \"tpye\"");
        VERIFY_CONTAINS(problemOf([&] { calls("conv or linear"); }).message, "does not support \"or\"");
        VERIFY_CONTAINS(problemOf([&] { calls("time>fast"); }).hint, "time>1ms");
        VERIFY_CONTAINS(problemOf([&] { calls("time>1MiB"); }).message, "needs an amount");
        VERIFY_CONTAINS(problemOf([&] { calls("tiem>1ms"); }).message, "no column \"tiem\"");
        VERIFY_CONTAINS(problemOf([&] { rows(View::Operators, {.sort = "params"}); }).hint, "time_ns");
    }

    void theFooterSumsWhatIsShownOnce()
    {
        QCOMPARE(footerOf(*m_views.table(View::Calls), calls("fc")),
                 "2 of 5 calls, 60% of the time (600 ns), 1000 B at the peak, 1.40 kMAC");
        VERIFY_CONTAINS(footerOf(*m_views.table(View::Tree), rows(View::Tree, {.filter = "block"})),
                        "2 of 6 modules, 65% of the time");
    }

    void aSubjectIsFoundInEveryView()
    {
        using Spans = std::vector<StepSpan>;
        const Table &tree = *m_views.table(View::Tree);
        const Subject relu = rowAt(*m_views.table(View::Operators), "", "aten::relu").subject;
        QCOMPARE(stepsOf(tree, relu), (Spans{{1, 2}, {3, 4}}));
        QCOMPARE(stepsOf(tree, {Kind::Module, 2}), (Spans{{1, 4}}));
        QCOMPARE(stepsOf(tree, {Kind::Layer, 2}), (Spans{{2, 3}}));
        QCOMPARE(stepsOf(tree, {Kind::Type, 3}), (Spans{{1, 2}, {3, 5}}));
        QCOMPARE(rowOf(*m_views.table(View::Tree), {Kind::Step, 3, 3}), 3);
        QCOMPARE(rowOf(*m_views.table(View::Calls), {Kind::Module, 1}), 1);
        QCOMPARE(rowOf(*m_views.table(View::Calls), {Kind::Module, 2}), -1);
        QCOMPARE(m_views.table(View::Mixed)->rows.at(rowOf(*m_views.table(View::Mixed), relu)).path, "block.fc");
        QCOMPARE(stepsCountedIn(tree, {2}), (Mask{false, true, true, true, false}));
    }
};

REGISTER_TEST(QueryTest)

} // namespace lscope::test

#include "querytest.moc"
