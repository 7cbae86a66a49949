#pragma once

#include <QStringList>

#include <functional>

class QWidget;

// File dialogs that start in the folder used last. They return at once, and call back if a file is chosen.
namespace lscope {

inline constexpr const char *scriptPatterns = "*.py";
inline constexpr const char *modelPatterns = "*.pt *.pt2 *.pth *.ptl *.ts *.jit *.torchscript";
inline constexpr const char *profilePatterns = "*.lsprof *.json *.json.gz";

using FileChosen = std::function<void(const QString &file)>;

void askForFilesToOpen(QWidget *parent, const QString &title, const QStringList &filters,
                       const std::function<void(const QStringList &)> &chosen);
void askForFileToOpen(QWidget *parent, const QString &title, const QStringList &filters, const FileChosen &chosen);

// A name without an ending gets that of the chosen filter. The 01 of lr0.01 is no ending.
void askForFileToWrite(QWidget *parent, const QString &title, const QStringList &filters, const QString &suggestion,
                       const FileChosen &chosen);

} // namespace lscope
