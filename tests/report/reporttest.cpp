#include "report/report.h"
#include "base/json.h"
#include "base/strings.h"
#include "report/withoutfolders.h"
#include "support/profiles.h"
#include "support/testing.h"

namespace lscope::test {

class ReportTest : public QObject
{
    Q_OBJECT

    const Views m_views = viewsOf(smallProfile());

private slots:
    void csvHasPlainNumbersAndInertText()
    {
        QCOMPARE(
            report(m_views, {.view = "tree",
                             .format = Format::Csv,
                             .query = {.depth = 1},
                             .columns = {"path", "time", "time_pct", "settings"}}),
            "path,time_ns,time_pct,settings\r\n,1000,100.0000,\r\nstem,100,10.0000,\"3, 8\"\r\nblock,650,65.0000,\r\n"
            "idle,,,\r\n'=head,250,25.0000,\r\n");
    }

    void jsonHasNumbersAndNulls()
    {
        const Json rows = Json::parse(report(m_views, {.view = "calls", .format = Format::Json}));
        QVERIFY(rows[0]["time_ns"].is_null());
        QVERIFY(rows[5]["time_ns"] == 250 && rows[5]["path"] == "=head" && rows[5]["time_pct"] == 25.0);
    }

    void textDrawsTheTreeAndFitsTheTerminal()
    {
        VERIFY_CONTAINS(report(m_views, {.view = "tree", .columns = {"path", "time"}}),
                        "Layer        Time\n(model)   1.00 µs\n├─ stem    100 ns\n├─ block   650 ns\n│  └─ fc   600 "
                        "ns\n├─ idle\n└─ =head   250 ns\n");
        for (const char *view : {"", "calls", "tree", "mixed", "summary"}) {
            const std::string text = report(m_views, {.view = view, .width = 50});
            for (const std::string_view line : split(text, '\n'))
                QVERIFY2(characterCount(line) <= 50, text.c_str());
        }
    }

    void pathsLoseTheirFoldersAndOtherTextStays()
    {
        const std::vector<std::string> known{"/data/Jo Doe/train.py", "../jo/model.pt"};
        QCOMPARE(withoutFolders("/data/Jo Doe/train.py:3 and ../jo/model.pt", known), "train.py:3 and model.pt");
        QCOMPARE(withoutFolders("x=@/home/jo/x.npy in \"/home/jo\"", known), "x=@…/x.npy in \"~\"");
        QCOMPARE(withoutFolders("/Users/jo/env/site-packages/PIL/Image.py:9", known), "…/PIL/Image.py:9");
        QCOMPARE(withoutFolders("MACs/byte, a/b/c, 1 / 2, </b>", known), "MACs/byte, a/b/c, 1 / 2, </b>");
    }

    void namesStayTextInAPage()
    {
        Profile profile = smallProfile();
        profile.modules[1].type = profile.run.modelFile = "</script></title></noscript><!--<b onclick='x'>\xff";
        const std::string page = report(viewsOf(profile), {.format = Format::Html});
        QVERIFY(!contains(page, "<b ") && !contains(page, "<!--") && page == validUtf8(page));
        VERIFY_CONTAINS(page, "\\u003cb onclick='x'>");
    }

    void thePageOfAHugeModelStaysSmall()
    {
        const std::string page = report(viewsOf(longProfile(20'000)), {.format = Format::Html});
        QCOMPARE_LT(page.size(), 2'000'000U);
        VERIFY_CONTAINS(page, "1,000 of 20,000 layers");
    }

    void textCannotSteerATerminal()
    {
        Profile profile = smallProfile();
        profile.modules[1].type = "\x1b[2Jgone";
        QVERIFY(!contains(report(viewsOf(profile), {}), "\x1b"));
    }
};

REGISTER_TEST(ReportTest)

} // namespace lscope::test

#include "reporttest.moc"
