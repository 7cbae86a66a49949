#pragma once

#include "document/document.h"
#include "models/treemodel.h"

#include <QTreeView>

namespace lscope {

class TreePanel : public QTreeView
{
    Q_OBJECT

public:
    explicit TreePanel(Document &document);

protected:
    void currentChanged(const QModelIndex &current, const QModelIndex &previous) override;

private:
    void selectModuleAt(const QModelIndex &index);
    void followSelection();
    void expandFirstLevels();

    Selection &m_selection;
    TreeModel m_model;
    bool m_isFollowing = false;
};

} // namespace lscope
