#include "document/samples.h"

#include "base/files.h"

#include <QDir>
#include <QResource>
#include <QStandardPaths>

#include <array>

namespace lscope {

std::span<const Sample> samples()
{
    static constexpr auto all =
        std::to_array<Sample>({{"Residual CNN", "residual-cnn.pt"}, {"Transformer", "transformer.pt"}});
    return all;
}

QString unpackSample(const Sample &sample)
{
    const QDir folder(QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/layerscope/samples");
    folder.mkpath(".");
    QString file = folder.filePath(sample.fileName);
    writeFile(file.toStdString(), QResource(QString(":/samples/") + sample.fileName).uncompressedData().toStdString());
    return file;
}

} // namespace lscope
