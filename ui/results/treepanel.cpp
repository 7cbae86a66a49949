#include "results/treepanel.h"

#include "controls/costdelegate.h"

#include <QHeaderView>
#include <QScopedValueRollback>

namespace lscope {

TreePanel::TreePanel(Document &document)
    : m_selection(document.selection())
{
    setObjectName("tree");
    setAccessibleName(tr("Modules"));
    setModel(&m_model);
    setItemDelegate(new CostDelegate(this));
    setUniformRowHeights(true);
    setIndentation(13);
    header()->setStretchLastSection(false);
    header()->setSectionsMovable(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->resizeSection(1, fontMetrics().horizontalAdvance("100.0%") + 24);

    connect(&document, &Document::resultsChanged, this, [this, &document] { m_model.show(document.moduleTable()); });
    connect(&m_model, &QAbstractItemModel::modelReset, this, &TreePanel::expandFirstLevels);
    connect(&m_selection, &Selection::changed, this, &TreePanel::followSelection);
    // The current item may stand for just one of its module's steps; a click means the whole module.
    connect(this, &QTreeView::clicked, this, &TreePanel::selectModuleAt);
}

void TreePanel::currentChanged(const QModelIndex &current, const QModelIndex &previous)
{
    QTreeView::currentChanged(current, previous);
    // Gaining the focus makes the first item current without selecting it.
    if (!m_isFollowing && previous.isValid())
        selectModuleAt(current);
}

void TreePanel::selectModuleAt(const QModelIndex &index)
{
    if (index.isValid())
        m_selection.select({Subject::Kind::Module, TreeModel::moduleAt(index)});
}

void TreePanel::followSelection()
{
    const QScopedValueRollback following(m_isFollowing, true);
    const Subject &subject = m_selection.subject();
    const QModelIndex index = m_model.indexOf(subject.kind == Subject::Kind::Type ? -1 : subject.module);
    if (!index.isValid())
        return clearSelection();
    selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    scrollTo(index);
}

// Down through wrappers that hold a single module, to the first level that offers a choice.
void TreePanel::expandFirstLevels()
{
    for (QModelIndex index = m_model.index(0, 0); index.isValid(); index = m_model.index(0, 0, index)) {
        expand(index);
        if (m_model.rowCount(index) != 1)
            break;
    }
}

} // namespace lscope
