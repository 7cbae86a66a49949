#include "runbar/devicebox.h"

#include "base/units.h"
#include "dryrun/gpuchoice.h"
#include "style/text.h"

#include <QAbstractItemView>

namespace lscope {
namespace {

constexpr std::string_view dryRunPrefix = "dry run:";

QString deviceTitle(const DeviceInfo &device)
{
    if (device.id.starts_with(dryRunPrefix))
        return DeviceBox::tr("Dry run · %1").arg(toQt(device.id.substr(dryRunPrefix.size())));
    if (device.id == "auto")
        return DeviceBox::tr("Its own device");
    return device.id == "cpu" ? "CPU"
                              : toQt(device.id).toUpper().replace(':', ' ') + (device.name.empty() ? "" : " · ")
                                    + toQt(device.name).remove("NVIDIA ");
}

std::vector<DeviceInfo> devicesOf(const Run &run, bool isTrace)
{
    std::vector<DeviceInfo> devices{
        {run.dryRun ? std::string(dryRunPrefix) + run.dryRun->gpu : run.device, run.deviceName}};
    for (const std::string &other : isTrace ? run.devices : std::vector<std::string>()) {
        if (other != run.device)
            devices.push_back({other});
    }
    return devices;
}

} // namespace

DeviceBox::DeviceBox(Document &document)
    : m_document(document)
{
    setObjectName("device");
    setAccessibleName(tr("Device"));
    setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    setMaxVisibleItems(20);
    setPlaceholderText(tr("Device"));
    connect(this, &QComboBox::currentTextChanged, this, [this](const QString &text) {
        setFixedWidth(std::min(fontMetrics().horizontalAdvance(text.isEmpty() ? placeholderText() : text) + 44,
                               fontMetrics().averageCharWidth() * 34));
    });
    connect(this, &QComboBox::activated, this, [this] {
        if (m_document.source().isTrace() && device() != m_document.results().profile()->run.device)
            m_document.source().showDevice(toQt(device()));
    });
}

void DeviceBox::refill()
{
    const Source &source = m_document.source();
    const QVariant chosen = source.canProfile() ? currentData() : QVariant();
    const int formerCount = count();
    const bool isSavedProfile = m_document.results().views() && !source.canProfile();
    std::vector<DeviceInfo> devices = source.machine().devices;
    if (isSavedProfile)
        devices = devicesOf(m_document.results().profile()->run, source.isTrace());
    else if (source.isScript())
        devices.assign(1, DeviceInfo{"auto", "Whichever the script chooses"});
    clear();
    for (const DeviceInfo &device : devices) {
        addItem(deviceTitle(device), toQt(device.id));
        setItemData(count() - 1, plainTooltip(toQt(device.name)), Qt::ToolTipRole);
    }
    if (!isSavedProfile && !devices.empty())
        addDryRuns();
    // A new list, as from another machine, starts at its best device.
    setCurrentIndex(chosen.isValid() && count() == formerCount ? std::max(findData(chosen), 0) : 0);
    view()->setMinimumWidth(view()->sizeHintForColumn(0) + 40);
    setToolTip(
        plainTooltip((tr("The device to run on. A dry run checks whether the workload fits a GPU that you do not have.")
                      + '\n' + toQt(source.isScript() ? "" : source.machine().note))
                         .trimmed()));
}

void DeviceBox::addDryRuns()
{
    insertSeparator(count());
    for (const GpuModel *gpu : dryRunGpus()) {
        const std::string id = std::string(dryRunPrefix) + std::string(gpu->name);
        addItem(deviceTitle({id}), toQt(id));
        setItemData(count() - 1, toQt(gpu->driverName) + ", " + toQt(formattedBytes(gpu->memoryMib << 20)),
                    Qt::ToolTipRole);
    }
}

std::string DeviceBox::device() const
{
    return dryRunGpu().empty() ? currentData().toString().toStdString() : "cuda";
}

std::string DeviceBox::dryRunGpu() const
{
    const std::string id = currentData().toString().toStdString();
    return id.starts_with(dryRunPrefix) ? id.substr(dryRunPrefix.size()) : "";
}

} // namespace lscope
