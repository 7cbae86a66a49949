#include "base/files.h"
#include "base/strings.h"
#include "base/zip.h"
#include "support/profiles.h"
#include "support/testing.h"
#include "support/traces.h"
#include "traces/jsonmending.h"
#include "traces/tracefile.h"

#include <QTemporaryDir>
#include <zstd.h>

#include <random>

namespace lscope::test {

// Traces as profilers really write them, and as people pass them on.
class TraceMendingTest : public QObject
{
    Q_OBJECT

    static constexpr int productMacs = 24;

    // Each takes 10 µs on the GPU.
    static TraceScript products(int count, double start = 5e9)
    {
        TraceScript trace;
        for (int index = 0; index < count; ++index, start += 100)
            trace.op("aten::mm", start, start + 20, {{2, 3}, {3, 4}})
                .launch(start + 5)
                .kernel("gemm", start + 30, start + 40);
        return trace;
    }

    // As Kineto lays it out, with each event on lines of its own.
    static std::string withText(const TraceScript &trace, std::string_view from, std::string_view to)
    {
        return QByteArray::fromStdString(trace.json().dump(1)).replace(from, to).toStdString();
    }

    static Summary summaryOfText(std::string_view json) { return summaryOf(viewsOf(decodeTrace(json, "trace.json"))); }
    static std::string warningsOf(const Summary &summary) { return joined(summary.warnings, " "); }

private slots:
    void aNameThatIsNotEscapedCostsNothing_data()
    {
        QTest::addColumn<QByteArray>("name");
        for (const char *name : {"say \"hi\"", "one \" alone", R"x(f("a", "b"))x", R"(C:\users\x.py)", R"(ends\)",
                                 "\xB0\x9F", "two\nlines", "tab\t"})
            QTest::newRow(QByteArray(name).toPercentEncoding().constData()) << QByteArray(name);
    }

    void aNameThatIsNotEscapedCostsNothing()
    {
        QFETCH(const QByteArray, name);
        // The long one has its fault in a later window.
        for (const int count : {3, 2000}) {
            TraceScript trace = products(count - 1);
            trace.span("user_annotation", "NAME", 6e9, 6e9 + 50).op("aten::mm", 6e9 + 1, 6e9 + 9, {{2, 3}, {3, 4}});
            const Summary summary = summaryOfText(withText(trace, "NAME", name.toStdString()));
            QCOMPARE(summary.macs, count * productMacs);
            VERIFY_CONTAINS(warningsOf(summary), "repaired 1 event that");
        }
    }

    void aValueMayBeMissing()
    {
        TraceScript trace = products(3);
        trace.lastEvent()["args"]["group"] = "VALUE";
        QCOMPARE(summaryOfText(withText(trace, "\"VALUE\"", "")).kernelTimeNs, 30'000);
    }

    void anEventBeyondMendingIsLeftOutAndCounted()
    {
        TraceScript trace = products(2);
        trace.op("aten::mm", 6e9, 6e9 + 1, {{2, 3}, {3, 4}}).lastEvent()["fault"] = 1;
        trace.op("aten::mm", 6e9 + 2, 6e9 + 3, {{2, 3}, {3, 4}});
        const Summary summary = summaryOfText(withText(trace, "\"fault\": 1", "\"fault\": 1 2"));
        QCOMPARE(summary.macs, 3 * productMacs);
        VERIFY_CONTAINS(warningsOf(summary), "leave out 1 event that could not be read");
    }

    void validJsonIsNeverChanged()
    {
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
        const auto anyText = [&] {
            std::string text(random() % 8, ' ');
            std::ranges::generate(text, [&] { return std::string_view("\"\\,:{}[] u\n")[random() % 11]; });
            return text;
        };
        for (int round = 0; round < 3000; ++round) {
            const std::string event = Json{{"name", anyText()}, {"args", {{"list", {anyText(), anyText()}}}}}.dump();
            const std::string two = std::format("{0},{0}", event);
            QCOMPARE(mendJson(two, true).text, two);
        }
    }

    void eventsAtTimeZeroAreLeftOut()
    {
        TraceScript trace = products(3);
        trace.op("aten::relu", 0, 4).lastEvent()["ts"] = 0;
        trace.launch(0).lastEvent()["ts"] = 0;
        const Summary summary = summaryOfText(trace.json().dump());
        QCOMPARE(summary.plainPass.median, summaryOfText(products(3).json().dump()).plainPass.median);
        VERIFY_CONTAINS(warningsOf(summary), "leave out 2 events without a time");
    }

    void aKernelEndsWhereTheNextInItsStreamStarts()
    {
        TraceScript trace = products(1);
        trace.lastEvent()["dur"] = 9e6;
        trace.op("aten::relu", 5e9 + 50, 5e9 + 60).launch(5e9 + 55).kernel("relu", 5e9 + 70, 5e9 + 80);
        QCOMPARE(summaryOfText(trace.json().dump()).kernelTimeNs, 50'000);
    }

    void anIntelGpuHasItsOwnName()
    {
        QCOMPARE(decodeTrace(withText(products(1), "cuda_runtime", "xpu_runtime"), "x").run.device, "xpu:0");
    }

    void olderLayoutsOpen()
    {
        const Json bare{{"name", "aten::mul"},   {"ph", "X"}, {"ts", 1}, {"dur", 7}, {"tid", 1},
                        {"pid", "CPU functions"}};
        QCOMPARE(summaryOfText(Json::array({bare}).dump()).plainPass.median, 7000);

        TraceScript trace;
        trace.op("aten::mm", 10, 20, {{2, 3}, {3, 4}}, 5).onThread(7);
        trace.span("cpu_op", "MmBackward", 30, 60, {{"Sequence number", 5}, {"Fwd thread id", 1}});
        trace.op("aten::mm", 35, 50, {{4, 2}, {2, 3}});
        const Row root =
            viewsOf(decodeTrace(withText(trace, "cpu_op", "Operator"), "x")).table(View::Tree)->rows.front();
        QCOMPARE(std::pair(root.macs, root.backwardMacs), std::pair(Figure(productMacs), Figure(productMacs)));
    }

    void foldersAndPackedFilesOpen()
    {
        const QTemporaryDir temporary;
        const std::filesystem::path folder = temporary.path().toStdString();
        const std::string text = products(3000).json().dump();
        std::string packed(ZSTD_compressBound(text.size()), ' ');
        packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
        writeFile(folder / "host_1.100.pt.trace.json", products(1).json().dump());
        writeFile(folder / "host_1.200.pt.trace.json.zst", packed);
        QCOMPARE(summaryOf(viewsOf(openProfile(folder, {}))).macs, 3000 * productMacs);

        const auto faultOf = [&](const char *name, const std::string &bytes) {
            writeFile(folder / name, bytes);
            return problemOf([&] { openProfile(folder / name, {}); }).message;
        };
        VERIFY_CONTAINS(faultOf("cut.json.zst", packed.substr(0, packed.size() / 2)), "is cut off");
        VERIFY_CONTAINS(faultOf("download", zipped({{"trace.json", text}}, true)), "is a zip archive");
        VERIFY_CONTAINS(faultOf("trace.json.bz2", "BZh91AY&SY"), "is a bzip2 archive");
        VERIFY_CONTAINS(faultOf("logs.tar", std::string(257, 'a') + "ustar"), "is a tar archive");
    }

    void aTraceThatIsFarTooLongIsRefusedFromItsStart()
    {
        const std::string event = R"({"ph":"X","cat":"cpu_op","name":"aten::add","ts":1,"dur":1},)";
        std::size_t bytesRead = 0;
        const auto endless = [&](std::span<char> buffer) {
            if (bytesRead > 3'000'000 * event.size())
                throw std::length_error("it reads on");
            for (char &byte : buffer) {
                byte = bytesRead == 0 ? '[' : event[(bytesRead - 1) % event.size()];
                ++bytesRead;
            }
            return buffer.size();
        };
        const auto shareRead = [&] { return static_cast<double>(bytesRead) / 1e11; };
        QVERIFY_THROWS_EXCEPTION(TraceError, readRawTrace(endless, shareRead));
    }
};

REGISTER_TEST(TraceMendingTest)

} // namespace lscope::test

#include "tracemendingtest.moc"
