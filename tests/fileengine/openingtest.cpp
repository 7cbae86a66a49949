#include "base/files.h"
#include "base/strings.h"
#include "engine/jobwarning.h"
#include "modelfile/modelfile.h"
#include "support/measuring.h"

#include <QScopeGuard>
#include <QTemporaryDir>

namespace lscope::test {

namespace fs = std::filesystem;

// Files as they arrive, inputs without typing, and models that fail.
class OpeningTest : public QObject
{
    Q_OBJECT

    static std::string failureOf(const char *model, std::vector<std::string> inputs,
                                 std::optional<std::int64_t> memoryLimit = {})
    {
        return problemOf([&] { profileOf({modelFile(model), {}, memoryLimit}, quick(inputs)); }).message;
    }

private slots:
    void inputsAreProposed_data()
    {
        QTest::addColumn<QString>("expected");
        QTest::newRow("residual") << "float32[1,3,224,224] guessed";
        QTest::newRow("residual_frozen") << "float32[1,3,224,224] guessed";
        QTest::newRow("residual_traced") << "float32[2,3,32,32] file";
        QTest::newRow("with_config") << "float32[2,3,64,96] file";
        QTest::newRow("bundled") << "int64[1,3]:3..10 file";
        QTest::newRow("sized") << "float32[1,3,40,40] inferred";
        QTest::newRow("half") << "float16[1,6] inferred";
        QTest::newRow("words") << "int64[1,128]:0..77 guessed";
        QTest::newRow("audio") << "float32[1,1,16000] guessed";
        QTest::newRow("digits") << "float32[1,1,28,28] guessed";
        QTest::newRow("frames") << "float32[1,84,84,4] guessed";
        QTest::newRow("spectrum") << "float32[1,16000] guessed";
        QTest::newRow("int8_conv") << "float32[1,4,224,224] guessed";
        QTest::newRow("policy") << "float32[128,1,11] guessed; (float32[2,1,7], float32[2,1,7]) inferred";
        QTest::newRow("exports/cnn.pt2") << "float32[2,3,17,17] file";
        QTest::newRow("exports/looping.pt2") << "float32[2,4] file; int64[]:3..4 file";
        QTest::newRow("no_samples.pt2") << "int64[2,5]:0..50 file";
        QTest::newRow("exports/nested.pt2")
            << "{dense: float32[2,3], more: (float32[3], 2)} file; (float32[3], float32[1]) file; "
               "[float32[3], float32[2,1]] file; 3 file; none file; \"rows\" file; float32[1] file";
        QTest::newRow("recommender")
            << "{numbers: float32[1,9], item: int64[1,128]:0..321} guessed; 0.5 file; none file";
    }

    void inputsAreProposed()
    {
        QFETCH(const QString, expected);
        const auto engine = makeEngine({});
        engine->open({modelFile(QTest::currentDataTag())}, {});
        const auto describe = [](const Input &input) { return input.text + ' ' + std::string(nameOf(input.source)); };
        const std::vector<Input> inputs = engine->profile({.isTimed = false}, {}).run.inputs;
        QCOMPARE(qt(joined(inputs, "; ", describe)), expected);

        Settings typedBack = quick();
        std::ranges::transform(inputs, std::back_inserter(typedBack.inputs), &Input::text);
        QCOMPARE(engine->profile(typedBack, {}).run.inputs.front().source, InputSource::Given);
    }

    void realDataIsUsed()
    {
        QCOMPARE(measured("words", quick({'@' + modelFile("ids.npy")})).table(View::Calls)->rows.at(1).outputShapes,
                 "2×3×4");
        VERIFY_CONTAINS(failureOf("words", {'@' + modelFile("bad_ids.npy")}),
                        "the id 500 is outside its embedding of 77 rows");
    }

    void repackedAndGpuFilesOpen()
    {
        for (const char *file : {"from_finder", "flattened", "nested", "mobile", "flatbuffer", "saved_on_gpu"})
            QCOMPARE(measured(file, quick({"1x3x8x8"})).profile().steps.size(), 12U);
        for (const char *file : {"flattened.pt2", "from_gpu.pt2"})
            QCOMPARE(measured(file).profile().steps.size(), 14U);
        QCOMPARE(stepNames(measured("traced_on_gpu").profile()), (QStringList{":ones", ":add"}));
    }

    void aWrongFileIsNamed_data()
    {
        QTest::addColumn<QString>("message");
        QTest::addColumn<bool>("hasPython");
        QTest::newRow("state_dict") << "a state_dict" << true;
        QTest::newRow("legacy") << "from torch.save" << true;
        QTest::newRow("checkpoint") << "training checkpoint" << true;
        QTest::newRow("pickled") << "module pickled" << true;
        QTest::newRow("pickled_legacy") << "is a module pickled" << true;
        QTest::newRow("pickled_checkpoint") << "checkpoint with a module" << true;
        QTest::newRow("safetensors") << "a safetensors file" << true;
        QTest::newRow("onnx") << "an ONNX model" << true;
        QTest::newRow("text") << "not a TorchScript model" << true;
        QTest::newRow("xnnpack") << "optimize_for_mobile for XNNPACK" << true;
        QTest::newRow("xnnpack_weights") << "optimize_for_mobile for XNNPACK" << true;
        QTest::newRow("xnnpack_flatbuffer") << "optimize_for_mobile for XNNPACK" << true;
        QTest::newRow("vulkan") << "optimize_for_mobile for Vulkan" << true;
        QTest::newRow("accented_class") << "not ASCII, \"Réseau\"" << true;
        QTest::newRow("accented_argument") << "not ASCII, \"entrée\"" << true;
        QTest::newRow("accented_layer") << "not ASCII, \"größe\"" << true;
        QTest::newRow("lfs") << "Git LFS" << false;
        QTest::newRow("page") << "web page" << false;
        QTest::newRow("empty") << "is empty" << false;
        QTest::newRow("gzipped") << "compressed archive" << false;
        QTest::newRow("zipped") << "zip archive" << false;
        QTest::newRow("truncated") << "incomplete" << false;
        QTest::newRow("damaged") << "fails its checksum" << false;
        QTest::newRow("newer") << "newer format" << false;
        QTest::newRow("newer_operator") << "aten::mean_of_tomorrow," << false;
        QTest::newRow("too_deep") << "more than 1,000 deep" << false;
        QTest::newRow("newer_schema.pt2") << "export schema version 9." << false;
        QTest::newRow("newer_archive.pt2") << "newer archive version 1" << false;
        QTest::newRow("old_layout.pt2") << "PyTorch 2.8 or older" << false;
        QTest::newRow("compiled.pt2") << "only code compiled by AOTInductor" << false;
        QTest::newRow("newer_operator.pt2") << "aten::mean_of_tomorrow.dim, which libtorch" << false;
        QTest::newRow("newer_argument.pt2") << "aten::mean.dim with the argument axis" << false;
        QTest::newRow("custom_operator.pt2") << "the custom operator studio::blend." << false;
        QTest::newRow("python_operator.pt2") << "flex_attention, which only Python can run" << false;
        QTest::newRow("wrong_operator.pt2") << "aten::mean.dim have the wrong types" << false;
        QTest::newRow("subclass.pt2") << "as a tensor subclass" << false;
        QTest::newRow("fake.pt2") << "fake or meta tensors" << false;
        QTest::newRow("dangling.pt2") << "which nothing makes" << false;
        QTest::newRow("not_json.pt2") << "damaged: its JSON cannot be read" << false;
        QTest::newRow("overreaching.pt2") << "does not fit its shape" << false;
        QTest::newRow("lost_weight.pt2") << "weight_3 is missing" << false;
        QTest::newRow("damaged.pt2") << "fails its checksum" << false;
        QTest::newRow("truncated.pt2") << "incomplete" << false;
        QTest::newRow("absent") << "does not exist" << false;
        QTest::newRow(".") << "is a folder" << false;
    }

    void aWrongFileIsNamed()
    {
        QFETCH(const QString, message);
        QFETCH(const bool, hasPython);
        const auto engine = makeEngine({});
        engine->open({modelFile("words")}, {});
        const Problem problem = problemOf([&] { engine->open({modelFile(QTest::currentDataTag())}, {}); });
        VERIFY_CONTAINS(problem.message, message);
        QVERIFY(!problem.hint.empty());
        QCOMPARE(!problem.python.empty(), hasPython);
        QCOMPARE(contains(problem.python, "torch.export.save("), hasPython);
        QVERIFY(!contains(problem.hint + problem.python, "torch.jit") && !contains(problem.hint, "TorchScript"));
        QVERIFY(QByteArrayView(problem.message + problem.details).isValidUtf8());
        QCOMPARE(engine->profile(quick(), {}).modules.at(1).type, "Embedding");
    }

    void aTritonConfigIsFoundHoweverThePathIsSpelt()
    {
        const QTemporaryDir temporary;
        const fs::path folder = temporary.path().toStdString();
        fs::create_directory(folder / "1");
        for (const char *name : {"1/model.pt", "model.pt", "other.pt"})
            fs::copy_file(modelFile("residual"), folder / name);
        writeFile(folder / "config.pbtxt", "input [ { data_type: TYPE_FP32 dims: [ 2, 3, 9, 9 ] } ]");
        const auto goBack = qScopeGuard([before = fs::current_path()] { fs::current_path(before); });
        fs::current_path(folder / "1");
        const auto proposalFor = [](const char *file) {
            return makeEngine({})->open({file}, {}).methods.at(0).arguments.at(0).proposal.text;
        };
        for (const char *file : {"model.pt", "./model.pt", "../1/./model.pt", "../model.pt"})
            QCOMPARE(proposalFor(file), "float32[2,3,9,9]");
        QCOMPARE(proposalFor("../other.pt"), "float32[1,3,224,224]");
    }

    void aHintThatCannotBeReadIsNamed()
    {
        const auto warningsOn = [](const fs::path &file) {
            return joined(makeEngine({})->open({file}, {}).warnings, " ");
        };
        VERIFY_CONTAINS(warningsOn(modelFile("bad_config")), "config.txt. It is not valid JSON.");
        VERIFY_CONTAINS(joined(measured("bad_config").profile().run.warnings, " "), "config.txt");
        QVERIFY(measured("bad_config", quick({"1x3x8x8"})).profile().run.warnings.empty());

        const QTemporaryDir temporary;
        const fs::path config = fs::path(temporary.path().toStdString()) / "config.pbtxt";
        const fs::path model = config.parent_path() / "1" / "model.pt";
        fs::create_directory(model.parent_path());
        fs::copy_file(modelFile("residual"), model);
        QCOMPARE(warningsOn(model), "");
        for (const char *text :
             {"input [ { dims: [ 3, nine ] } ]", "input [ { dims: [ 3 ]", "input { dims: [3, -1] }"}) {
            writeFile(config, text);
            VERIFY_CONTAINS(warningsOn(model), "config.pbtxt");
        }
        fs::remove(config);
        fs::create_directory(config);
        VERIFY_CONTAINS(warningsOn(model), "is a folder");
    }

    void aSlowLoadIsAnnouncedAndGoesToAChild()
    {
        QVERIFY(examineModelFile(modelFile("deep")).loopsWhileLoading);
        QVERIFY(!examineModelFile(modelFile("residual")).loopsWhileLoading);
        std::string warning;
        const Job job{{}, [&](const Progress &progress) { warning += warningIn(progress); }};
        problemOf([&] { makeEngine({})->open({modelFile("deep")}, job); }); // it has no classes to load
        VERIFY_CONTAINS(warning, "nested 989 deep");
    }

    void anArrayBeyondTheLimitIsNotRead()
    {
        // A terabyte of holes, which no machine could read into memory.
        const QTemporaryDir temporary;
        const std::string file = temporary.filePath("huge.npy").toStdString();
        const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (68719476736, 4), }\n";
        writeFile(file, std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header);
        fs::resize_file(file, fs::file_size(file) + (std::uint64_t{1} << 40));
        VERIFY_CONTAINS(failureOf("upcasts", {'@' + file}, 1 << 20), "it asked for 1.00 TiB");
        VERIFY_CONTAINS(failureOf("exports/looping.pt2", {'@' + file}, 1 << 20), "cannot be 68719476736");
    }

    void methodsOtherThanForwardAreOffered()
    {
        const std::string hint = problemOf([] { measured("codec"); }).hint;
        QVERIFY2(contains(hint, "encode") && contains(hint, "decode"), hint.c_str());
        Settings settings = quick();
        settings.method = "decode";
        QCOMPARE(measured("codec", settings).profile().run.inputs.at(0).text, "float32[1,2]");
    }

    void aFailureNamesItsPlace()
    {
        VERIFY_CONTAINS(failureOf("residual", {"1x5x32x32"}), "in stem (Conv2d), given 1×5×32×32: ");
        VERIFY_CONTAINS(failureOf("divides", {"4", "0"}), "in Divides, given 4: integer division or modulo by zero");
        VERIFY_CONTAINS(failureOf("divides", {"4", "-1"}), "no negative divisors");
        VERIFY_CONTAINS(failureOf("endless", {"2x2", "steps"}),
                        "more than 1,000,000 calls in one pass: the loop in Endless at ");
    }

    void memoryIsCapped()
    {
        VERIFY_CONTAINS(failureOf("endless", {"512x512", "memory"}, 50 << 20), "Out of memory in Endless at aten::add");
        VERIFY_CONTAINS(failureOf("words", {"100000x100000x100000"}), "Out of memory while making the input");
        VERIFY_CONTAINS(failureOf("analyzer", {}, 1000), "Out of memory while loading");
    }

    void aMissingDeviceIsAnError()
    {
        Settings settings = quick();
        settings.device = "cuda:99";
        const Problem problem = problemOf([&] { measured("words", settings); });
        VERIFY_CONTAINS(problem.message, "no device cuda:99");
        VERIFY_CONTAINS(problem.hint, "cpu");
    }

    void cancelWorksAtEveryStage()
    {
        const auto engine = makeEngine({});
        engine->open({modelFile("memory")}, {});
        for (const char *stage :
             {"Identifying the layers", "Warming up", "Timing", "Timing operators", "Measuring memory"}) {
            std::stop_source stop;
            const Job job{stop.get_token(), [&](const Progress &progress) {
                              if (progress.stage == stage)
                                  stop.request_stop();
                          }};
            QCOMPARE(problemOf([&] { engine->profile(quick({"256"}), job); }).kind, ProblemKind::Cancelled);
        }
        QCOMPARE(engine->profile(quick({"256"}), {}).steps.size(), 4U);
    }
};

REGISTER_TEST(OpeningTest)

} // namespace lscope::test

#include "openingtest.moc"
