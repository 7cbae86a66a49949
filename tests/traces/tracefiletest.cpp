#include "traces/tracefile.h"
#include "base/strings.h"
#include "report/report.h"
#include "support/profiles.h"
#include "support/testing.h"
#include "support/traces.h"

#include <random>

namespace lscope::test {

// The reading of a trace's text, whatever its form.
class TraceFileTest : public QObject
{
    Q_OBJECT

    static std::string figuresOf(std::string_view json)
    {
        return report(viewsOf(decodeTrace(json, "trace.json")), {.view = "calls", .format = Format::Csv});
    }

    static std::string faultOf(std::string_view json)
    {
        return problemOf([&] { decodeTrace(json, "trace.json"); }).message;
    }

private slots:
    void anyFormGivesTheSameFigures()
    {
        Json trace = trainingTrace().json();
        const std::string expected = figuresOf(trace.dump());
        QCOMPARE(figuresOf(trace["traceEvents"].dump()), expected);
        QCOMPARE(figuresOf("\xEF\xBB\xBF" + qt(trace.dump(2)).replace('\n', "\r\n").toStdString() + "\r\n\r\n"),
                 expected);
        QCOMPARE(figuresOf(qt(trace.dump()).replace("}],\"versions", "},\n],\"versions").toStdString()), expected);
        QCOMPARE(figuresOf(qt(trace.dump()).replace("\"device\":0", "\"bandwidth\":inf,\"device\":0").toStdString()),
                 expected);
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
        for (int round = 0; round < 20; ++round) {
            std::ranges::shuffle(trace["traceEvents"].get_ref<Json::array_t &>(), random);
            for (Json &event : trace["traceEvents"])
                event["tid"] = event["tid"].is_string() ? event["tid"] : Json(event["tid"].dump());
            QCOMPARE(figuresOf(trace.dump()), expected);
        }
    }

    void timesAndNamesCanBeSpelledInAnyWay()
    {
        const auto trace = [](std::string_view name, std::string_view start, std::string_view duration) {
            return std::format(
                R"([{{}}, {{"ph":"X","cat":"cpu_op","name":"a","ts":1700000000000000,"dur":1,"args":{{}}}},
                                  {{"ph":"X","cat":"cpu_op","name":"{}","ts":{},"dur":{} }}])",
                name, start, duration);
        };
        const std::string expected = figuresOf(trace("mul", "1700000000000001.000", "12.250"));
        VERIFY_CONTAINS(expected, ",12250,");
        for (const char *duration : {"12.25", "12.2500", "1.225e1", "0.1225E+2", "\"12.250\""})
            QCOMPARE(figuresOf(trace("m\\u0075l", "1700000000000001", duration)), expected);
    }

    // The reader's window is 256 KiB. Its edge falls on every part of the events, and in texts that look like JSON.
    void theWindowsEdgeCanFallAnywhere()
    {
        Json trace = trainingTrace().json();
        const std::string expected = figuresOf(trace.dump());
        for (Json &event : trace["traceEvents"])
            event["args"]["note"] = {"}]}, {\"é\\", {{"nested", Json::object()}}};
        const std::string text = trace.dump();
        for (std::size_t before = 0; before < text.size() + 20;
             before += before < 700 || before + 300 > text.size() ? 1 : 13)
            QCOMPARE(figuresOf("{\"a\":\"" + std::string((256 << 10) - before, 'x') + "\"," + text.substr(1)),
                     expected);
        trace["traceEvents"][3]["args"]["large"] = std::string(3 << 20, '}');
        QCOMPARE(figuresOf(trace.dump()), expected);
    }

    void everyEventOfALongTraceCountsOnce()
    {
        TraceScript trace;
        for (int index = 0; index < 9000; ++index)
            trace.op("aten::mm", index, index + 0.5, {{2, 3}, {3, 4}}).lastEvent()["args"]["note"] =
                std::string(index % 97, '}');
        for (const int indent : {-1, 2})
            QCOMPARE(summaryOf(viewsOf(decodeTrace(trace.json().dump(indent), "long"))).macs, 9000 * 24);
    }

    void aFileThatIsCutAnywhereSaysSo()
    {
        const std::string text = trainingTrace().json().dump(1);
        for (std::size_t length = 1; length<text.size(); length += length + 200> text.size() ? 1 : 7)
            VERIFY_CONTAINS(faultOf(text.substr(0, length)),
                            "is cut off: it ends after " + withThousands(static_cast<long long>(length)) + " bytes");
    }

    void wrongFilesAreNamed()
    {
        const std::string text = trainingTrace().json().dump();
        VERIFY_CONTAINS(faultOf(""), "is empty");
        VERIFY_CONTAINS(faultOf("<html>"), "is not JSON");
        VERIFY_CONTAINS(faultOf("\xFF\xFE{"), "UTF-16");
        VERIFY_CONTAINS(faultOf("{\"architectures\": [\"Net\"]}"), "no list of traceEvents");
        VERIFY_CONTAINS(faultOf("{\"traceEvents\": []}"), "has no operators");
        VERIFY_CONTAINS(faultOf("{\"traceEvents\": " + std::string(1'000'000, '[')), "other than an event at byte 17");
        VERIFY_CONTAINS(faultOf(text + text), "has more data after the end of its JSON");
        VERIFY_CONTAINS(faultOf(qt(text).replace("\"cat\":", "\"cat\" ").toStdString()), "error near byte");
        VERIFY_CONTAINS(faultOf(TraceScript().op("aten::a", 0, 1).op("aten::b", 1e13, 2e13).json().dump()), "30 days");
    }

    void nestingHasItsLimits()
    {
        TraceScript modules;
        TraceScript operators;
        for (int depth = 0; depth < 4100; ++depth) {
            operators.op("aten::mm", depth, 10'000 - depth);
            if (depth < 1100)
                modules.module("Net_" + std::to_string(depth), depth, 10'000 - depth);
        }
        VERIFY_CONTAINS(faultOf(modules.json().dump()), "more than 1,000 deep");
        VERIFY_CONTAINS(faultOf(operators.json().dump()), "more than 4,000 deep");
    }

    void unknownKeysAreKeptNowhere()
    {
        Json trace = trainingTrace().json();
        trace["environment"] = {{"TOKEN", "hunter2"}};
        trace["distributedInfo"] = {{"rank", 3}, {"store", "hunter2"}};
        for (Json &event : trace["traceEvents"])
            event["args"]["secret"] = "hunter2";
        const Profile profile = decodeTrace(trace.dump(), "trace.json");
        QCOMPARE(profile.run.rank, 3);
        const std::string everything = joined(profile.texts, " ") + report(viewsOf(profile), {.view = "summary"})
                                       + report(viewsOf(profile), {.format = Format::Trace});
        QVERIFY(contains(everything, "Linear_0") && !contains(everything, "hunter2"));
    }
};

REGISTER_TEST(TraceFileTest)

} // namespace lscope::test

#include "tracefiletest.moc"
