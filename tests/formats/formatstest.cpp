#include "base/destination.h"
#include "base/files.h"
#include "base/json.h"
#include "base/strings.h"
#include "base/zip.h"
#include "modelfile/exporterhints.h"
#include "modelfile/npy.h"
#include "profile/profilefile.h"
#include "pt2/parse/archive.h"
#include "report/report.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <QTemporaryDir>

#include <fcntl.h>
#include <unistd.h>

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

    static std::string repeated(std::string_view text, std::size_t count)
    {
        std::string result;
        while (count-- > 0)
            result += text;
        return result;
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

    void aDescriptorByNameIsWrittenWhereItStands()
    {
        const QTemporaryDir temporary;
        const fs::path folder = temporary.path().toStdString();
        const int log = ::open((folder / "log").c_str(), O_WRONLY | O_CREAT, 0600);
        const std::string number = std::to_string(log);
        fs::create_symlink("/dev/fd/" + number, folder / "link");
        QVERIFY(writeAll(log, "first "));
        for (const fs::path &name : {"/dev/fd" / fs::path(number), "/proc/self/fd" / fs::path(number),
                                     "/proc/thread-self/fd" / fs::path(number), folder / "link"})
            writeFile(name, "more ");
        QVERIFY(writeAll(log, "last"));
        ::close(log);
        QCOMPARE(readFile(folder / "log"), "first more more more more last");
        VERIFY_CONTAINS(problemOf([&] { checkWritable("/dev/fd/" + number); }).message, "bad file descriptor");
    }

    void noModelIsReplaceableWhateverItsName()
    {
        const QTemporaryDir temporary;
        const fs::path file = temporary.filePath("run.lsprof").toStdString();
        for (const char *model : {"residual", "exports/cnn.pt2", "state_dict", "legacy", "safetensors", "onnx",
                                  "flatbuffer", "truncated", "gzipped", "ids.npy"}) {
            writeFile(file, readFile(modelFile(model)));
            VERIFY_CONTAINS(problemOf([&] { checkReplaceable(file, {}); }).message, "would destroy a model");
        }
        const std::string profile = encodeProfile(smallProfile());
        for (const std::string &own : {profile, profile.substr(0, 100), report(m_views, {}), std::string()}) {
            writeFile(file, own);
            QCOMPARE(problemOf([&] { checkReplaceable(file, {}); }).message, "");
        }
    }

    void aFileThatCannotBeReadSaysWhy()
    {
        const QTemporaryDir temporary;
        const fs::path folder = temporary.path().toStdString();
        fs::create_symlink("loop", folder / "loop");
        fs::create_symlink("gone", folder / "dangling");
        writeFile(folder / "file", "");
        const auto messageFor = [&](const std::string &name) {
            return problemOf([&] { checkReadable(folder / name); }).message;
        };
        VERIFY_CONTAINS(messageFor("loop"), "too many levels of symbolic links");
        VERIFY_CONTAINS(messageFor(std::string(300, 'x')), "file name too long");
        VERIFY_CONTAINS(messageFor("file/inside"), "not a directory");
        VERIFY_CONTAINS(messageFor("dangling"), "is a link to \"gone\", which does not exist");
    }

    void anArchiveThatCannotBeReadSaysWhy()
    {
        // Fields of the entry in the table of contents.
        const auto messageWith = [](std::size_t offset, char value) {
            std::string bytes = zipped({{"layerscope.json", "not deflate"}}, false);
            bytes.at(bytes.find("PK\1\2") + offset) = value;
            return problemOf([&] { decodeProfile(bytes, "x"); }).message;
        };
        QCOMPARE(messageWith(8, 1), "Cannot read \"x\": no password provided (layerscope.json).");
        QCOMPARE(messageWith(10, 98), "Cannot read \"x\": compression method not supported (layerscope.json).");
        VERIFY_CONTAINS(messageWith(16, 1), "damaged: layerscope.json fails its checksum");
        VERIFY_CONTAINS(messageWith(10, 8), "damaged: layerscope.json cannot be read (");
    }

    void jsonThatInflatesIsRefusedUnparsed()
    {
        const QTemporaryDir temporary;
        const fs::path file = temporary.filePath("model.pt2").toStdString();
        for (const auto &[json, limit] : {std::pair('[' + repeated("{},", 3'000'000) + "0]", "5,000,000 values"),
                                          std::pair('"' + std::string(65U << 20, 'a') + '"', "64.0 MiB")}) {
            const std::string profile = zipped({{"layerscope.json", json}}, true);
            VERIFY_CONTAINS(problemOf([&] { decodeProfile(profile, "x"); }).message, limit);
            writeFile(file, zipped({{"m/archive_format", "pt2"},
                                    {"m/archive_version", "0"},
                                    {"m/models/model.json", json},
                                    {"m/data/weights/model_weights_config.json", "{}"},
                                    {"m/data/constants/model_constants_config.json", "{}"}},
                                   true));
            std::string reason;
            try {
                readExportProgram(file, examineModelFile(file), ZipReader::fromFile(file));
            } catch (const ZipError &error) {
                reason = error.what();
            }
            VERIFY_CONTAINS(reason, limit);
        }
    }

    void theLongestProfileAndALargeTextStillOpen()
    {
        QCOMPARE(decodeProfile(encodeProfile(longProfile(1'000'000)), "x").steps.size(), 1'000'000U);
        std::string json = "[";
        for (std::size_t node = 0; json.size() < (70U << 20); ++node)
            json += std::format(R"({{"as_tensor": {{"name": "linear_{}"}}}}, )", node);
        json += "0]";
        const std::string archive = zipped({{"model.json", json}}, true);
        QVERIFY(parsedJson(ZipReader::fromMemory(archive).readText("model.json")).size() * 3 > 5'000'000);
    }

    void npyFilesAreReadInEitherByteOrder()
    {
        const NpyHeader header = readNpyHeader(modelFile("ids.npy"));
        QCOMPARE(header.dtype, "int64");
        QCOMPARE(header.shape, (std::vector<std::int64_t>{2, 3}));
        QVERIFY(header.isColumnMajor);
        std::string data(header.dataBytes, '\0');
        readNpyData(modelFile("ids.npy"), header, data);
        QCOMPARE(data.at(8), 4);
        const std::string bytes = readFile(modelFile("ids.npy"));
        VERIFY_CONTAINS(problemOf([&] { decodeNpyHeader(bytes, bytes.size() - 1, "ids"); }).message, "incomplete");
    }

    void exportersRecordsGiveInputs()
    {
        const auto textsOf = [](const fs::path &file, const std::map<std::string, std::string> &extra) {
            return joined(readExporterHints(file, extra).inputs, " ",
                          [](const InputSpec &spec) { return toText(spec); });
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
