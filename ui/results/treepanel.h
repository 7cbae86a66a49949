#pragma once

#include "document/document.h"
#include "models/treemodel.h"

#include <QTreeView>

class QPushButton;

namespace lscope {

class TreePanel : public QTreeView
{
    Q_OBJECT

public:
    TreePanel(Document &document, QAction *fold);

protected:
    void currentChanged(const QModelIndex &current, const QModelIndex &previous) override;

private:
    void showModules(const std::shared_ptr<const Table> &table);
    void selectModuleAt(const QModelIndex &index);
    void followSelection();
    void expandFirstLevels();
    void placeFoldLink();

    Selection &m_selection;
    TreeModel m_model;
    QPushButton *m_foldLink;
    bool m_isFollowing = false;
};

} // namespace lscope
