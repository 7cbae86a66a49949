#pragma once

#include "profile/profile.h"

#include <QFileInfo>

// Each window keeps its newest profile in a file of its own, so that neither another model, another window nor a
// crash loses it.
namespace lscope::lastprofiles {

// For a new window. Nothing is there until keep() writes it.
QString newFile();

// Also deletes the oldest files of windows that have closed. For any thread.
void keep(const Profile &profile, const QString &file);

QFileInfoList all(); // the newest first

// That process's if it kept one, else any window's. Empty if there is none.
QString newest(qint64 process = 0);

} // namespace lscope::lastprofiles
