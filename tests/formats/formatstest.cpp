#include "formats/exporterhints.h"
#include "formats/files.h"
#include "formats/json.h"
#include "formats/npy.h"
#include "formats/profilefile.h"
#include "formats/report.h"
#include "formats/zip.h"
#include "profile/strings.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <QTemporaryDir>

namespace lscope::test {

namespace fs = std::filesystem;

class FormatsTest : public QObject
{
    Q_OBJECT

    const Views m_views = viewsOf(smallProfile());

    static std::string everyView(const Views &views)
    {
        return joined(viewNames(), "",
                      [&](const std::string &view) { return report(views, {.view = view, .format = Format::Csv}); });
    }

    static std::string withEntry(const std::string &name, const std::function<std::string(std::string)> &change)
    {
        const std::string bytes = encodeProfile(smallProfile());
        const ZipReader archive = ZipReader::fromMemory(bytes);
        ZipEntries entries;
        for (const std::string &entry : archive.names())
            entries.emplace_back(entry, entry == name ? change(archive.read(entry)) : archive.read(entry));
        return zipped(entries, false);
    }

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

    void textCannotSteerATerminal()
    {
        Profile profile = smallProfile();
        profile.modules[1].type = "\x1b[2Jgone";
        QVERIFY(!contains(report(viewsOf(profile), {}), "\x1b"));
    }

    void aProfileSurvivesSaving()
    {
        Profile profile = smallProfile();
        profile.hostTimes = profile.stepTimes;
        profile.kernels = {{1, 1, 120}};
        profile.run.warnings = {"One.", "Two."};
        QCOMPARE(everyView(viewsOf(decodeProfile(encodeProfile(profile), "test"))), everyView(viewsOf(profile)));
    }

    void theSampleOfEachFormatVersionOpens()
    {
        const Views views = viewsOf(loadProfile(SOURCE_ROOT "/tests/formats/version-1.lsprof"));
        QCOMPARE(views.profile().run.inputs.at(0).text, "int64[4,192]:0..256");
        QCOMPARE(views.profile().iterations(), 3U);
        QCOMPARE(rowAt(*views.table(View::Tree), "head").macs, 4 * 192 * 48 * 256);
        QCOMPARE(rowAt(*views.table(View::Calls), "head").layerBytes, 4 * 192 * 256 * 4);
    }

    void aDamagedProfileIsRefused()
    {
        const auto messageFor = [](const std::string &bytes) {
            return problemOf([&] { decodeProfile(bytes, "x"); }).message;
        };
        const std::string whole = encodeProfile(smallProfile());
        for (std::size_t length = 0; length < whole.size(); length += 37)
            VERIFY_CONTAINS(messageFor(whole.substr(0, length)), "incomplete or damaged");
        VERIFY_CONTAINS(
            messageFor(withEntry("steps/module", [](std::string bytes) { return bytes.replace(0, 1, "\x7f"); })),
            "do not fit");
        VERIFY_CONTAINS(
            messageFor(withEntry("passes/step_ns", [](const std::string &bytes) { return bytes.substr(8); })),
            "do not fit");
        VERIFY_CONTAINS(
            messageFor(withEntry("layerscope.json", [](const std::string &) { return R"({"version": 99})"; })),
            "newer Layerscope");
        VERIFY_CONTAINS(problemOf([] { loadProfile(modelFile("residual")); }).message, "not a Layerscope profile");
    }

    void aFileIsReplacedWholeWithItsLinkAndPermissions()
    {
        const QTemporaryDir temporary;
        const fs::path folder = temporary.path().toStdString();
        writeFile(folder / "real", "old");
        fs::permissions(folder / "real", fs::perms::owner_read | fs::perms::owner_write);
        fs::create_symlink("real", folder / "link");
        fs::create_hard_link(folder / "real", folder / "before");
        writeFile(folder / "link", "new");
        QCOMPARE(readFile(folder / "real"), "new");
        QCOMPARE(readFile(folder / "before"), "old"); // never written in place
        QVERIFY(fs::is_symlink(folder / "link"));
        QCOMPARE(fs::status(folder / "real").permissions(), fs::perms::owner_read | fs::perms::owner_write);
        VERIFY_CONTAINS(problemOf([&] { writeFile(folder / "missing" / "file", "x"); }).message,
                        "folder does not exist");
        VERIFY_CONTAINS(problemOf([&] { checkWritable(folder); }).message, "is a directory");
        QCOMPARE(std::distance(fs::directory_iterator(folder), {}), 3);
    }

    void npyFilesAreReadInEitherByteOrder()
    {
        const std::string bytes = readFile(modelFile("ids.npy"));
        const NpyArray array = decodeNpy(bytes, "ids");
        QCOMPARE(array.dtype, "int64");
        QCOMPARE(array.shape, (std::vector<std::int64_t>{2, 3}));
        QVERIFY(array.isColumnMajor);
        QCOMPARE(array.data.at(8), 4);
        VERIFY_CONTAINS(problemOf([&] { decodeNpy(bytes.substr(0, bytes.size() - 1), "ids"); }).message, "incomplete");
    }

    void exportersRecordsGiveInputs()
    {
        const auto textsOf = [](const fs::path &file, const std::map<std::string, std::string> &extra) {
            return joined(recordedInputs(file, extra), " ", [](const InputSpec &spec) { return toText(spec); });
        };
        QCOMPARE(textsOf("m.pt", {{"config.txt", R"({"shape": [1, 3, 640, 480]})"}}), "[1,3,640,480]");
        QCOMPARE(textsOf("m.pt", {{"config.txt", "not JSON"}}), "");
        QCOMPARE(textsOf("m.pt", {{"metadata.json", R"({"network_data_format": {"inputs": {"image":
            {"num_channels": 4, "spatial_shape": [96, 96, 48], "dtype": "float32"}}}})"}}),
                 "float32[1,4,96,96,48]");

        const QTemporaryDir temporary;
        const fs::path folder = temporary.path().toStdString();
        writeFile(folder / "config.pbtxt", R"(name: "m" max_batch_size: 8 # dims: [9]
            input [ { name: "INPUT__0" data_type: TYPE_FP16 dims: [ 3, 32 ] }, { name: "b" data_type: TYPE_INT64 dims: 7 } ]
            output [ { name: "out" data_type: TYPE_FP32 dims: [ 10 ] } ])");
        QCOMPARE(textsOf(folder / "1" / "model.pt", {}), "float16[1,3,32] int64[1,7]");
    }
};

REGISTER_TEST(FormatsTest)

} // namespace lscope::test

#include "formatstest.moc"
