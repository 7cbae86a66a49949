#include "base/files.h"
#include "ui/driver.h"
#include "virtualgpu/control.h"

#include <QComboBox>
#include <QImage>

namespace lscope::test {

// The main job on the virtual GPU: open, choose CUDA, Profile, sort, filter, export.
class CudaWindowTest : public QObject
{
    Q_OBJECT

    std::unique_ptr<Driver> m_app;

    QString exported(const char *keys, const QString &name)
    {
        m_app->press(QKeySequence(keys));
        m_app->answerFileDialog(m_app->folder.filePath(name));
        return m_app->folder.filePath(name);
    }

private slots:
    void init()
    {
        startWindowTest();
        m_app = std::make_unique<Driver>();
    }

    void cleanup() { m_app.reset(); }

    void aFileIsProfiledSortedFilteredAndExported_data()
    {
        QTest::addColumn<QString>("file");
        QTest::newRow("TorchScript") << "exports/cnn.pt";
        QTest::newRow("export") << "exports/cnn.pt2";
    }

    void aFileIsProfiledSortedFilteredAndExported()
    {
        QFETCH(const QString, file);
        layerscopeVirtualKernels("cudnnBackendExecute=2000000,gemm=5000000");
        m_app->open(modelFile(file.toStdString()));
        const auto &devices = m_app->find<QComboBox>("device");
        m_app->choose("device", devices.itemText(devices.findData("cuda:1")));
        m_app->profile();
        QCOMPARE(m_app->document.results().views()->profile().run.device, "cuda:1");
        QCOMPARE(m_app->document.results().views()->profile().run.deviceName, "NVIDIA H100 80GB HBM3");

        m_app->unfold();
        m_app->showColumn("Kernel time");
        m_app->clickHeader("Kernel time");
        QCOMPARE(m_app->column("Layer").front(), "head");
        QCOMPARE(m_app->column("Kernel time").front(), "5.00 ms");
        m_app->filter("conv");
        QCOMPARE(m_app->column("Kernel time"), QStringList(3, "2.00 ms"));

        const QStringList lines =
            qt(readFile(exported("Ctrl+Shift+E", "table.csv").toStdString())).trimmed().split('\n');
        QCOMPARE(lines.size(), 4);
        const qsizetype column = lines.front().trimmed().split(',').indexOf("kernel_time_ns");
        QVERIFY(column > 0);
        QVERIFY(!QImage(exported("Ctrl+Shift+I", "charts.png")).isNull());
    }

    void aScriptIsRecordedOnItsGpu()
    {
        const std::filesystem::path folder = m_app->folder.path().toStdString();
        std::filesystem::create_directories(folder / ".venv/bin");
        std::filesystem::create_symlink(TEST_PYTHON, folder / ".venv/bin/python");
        writeFile(folder / "train.py", "import os\n"
                                       "os.environ['LAYERSCOPE_VIRTUAL_KERNELS'] = 'gemm=3000000'\n"
                                       "import torch\n"
                                       "model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU()).cuda()\n"
                                       "while True:\n"
                                       "    model(torch.rand(8, 64, device='cuda')).sum().item()\n");
        m_app->open(folder / "train.py");
        m_app->click("Profile");
        m_app->waitUntilIdle();
        QCOMPARE(m_app->textOf("problemBar"), "");
        QCOMPARE(m_app->document.results().views()->profile().run.device, "cuda:0");
        m_app->filter("Linear");
        m_app->showColumn("Kernel time");
        QCOMPARE(m_app->column("Kernel time"), QStringList{"3.00 ms"});
    }

    void aScriptGetsADryRunAndItsLargestBatch()
    {
        const std::filesystem::path folder = m_app->folder.path().toStdString();
        std::filesystem::create_directories(folder / ".venv/bin");
        std::filesystem::create_symlink(TEST_PYTHON, folder / ".venv/bin/python");
        writeFile(folder / "train.py", "import sys, torch\n"
                                       "model = torch.nn.Sequential(torch.nn.Linear(2**15, 2**15, False, 'cuda'))\n"
                                       "model(torch.empty(int(sys.argv[2]), 2**14, 2**15, device='cuda'))\n");
        m_app->open(folder / "train.py");
        m_app->replaceText("arguments", "--batch 1");
        m_app->choose("device", "Dry run · T4");
        m_app->click("Profile");
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("outcomeBar"), "It fits the T4, with 5.7");
        QCOMPARE(m_app->textOf("headlinePeak"), "8.01 GiB of 13.8 GiB");
        QCOMPARE(m_app->textOf("headlineTime"), "≥ 4.34 s"); // 2^44 MACs at 4.05 T in a second
        QCOMPARE(m_app->chart(ChartKind::Time).chartLayout().chart().title, "Least possible time");
        const std::string table = readFile(exported("Ctrl+Shift+E", "table.csv").toStdString());
        VERIFY_CONTAINS(table, ",dry_run\r\n");

        m_app->press(QKeySequence("Ctrl+Shift+B"));
        m_app->click("Start");
        m_app->waitUntilIdle();
        VERIFY_CONTAINS(m_app->textOf("sweepConclusion"), "the largest N that fits the T4 (13.8 GiB) is 2.");
    }

    void aFileGetsADryRunAndThenARealOne()
    {
        m_app->open(modelFile("exports/cnn.pt2"));
        m_app->choose("device", "Dry run · RTX4090");
        m_app->profile();
        VERIFY_CONTAINS(m_app->textOf("outcomeBar"), "It fits the RTX4090");
        QCOMPARE(m_app->document.results().profile()->run.deviceName, "NVIDIA GeForce RTX 4090");
        m_app->choose("device", "CPU");
        m_app->profile();
        QCOMPARE(m_app->textOf("outcomeBar"), "");
        QVERIFY(m_app->document.results().focused()->summary.plainPass.median > 0);
    }
};

REGISTER_TEST(CudaWindowTest)

} // namespace lscope::test

#include "cudawindowtest.moc"
