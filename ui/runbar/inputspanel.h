#pragma once

#include "document/document.h"

#include <QWidget>

class QComboBox;
class QGridLayout;
class QLabel;
class QLineEdit;
class QPushButton;
class QScrollArea;

namespace lscope {

class InputField;

// The method, and one field for each of its arguments. What the user types is remembered by model.
// With a result on show, several fields collapse to one line. An export's dynamic sizes have a field of their own.
class InputsPanel : public QWidget
{
    Q_OBJECT

public:
    explicit InputsPanel(Document &document);

    bool isEmpty() const { return m_fields.empty(); }
    bool isShort() const; // one field, or collapsed to a line
    const std::optional<DynamicSizes> &dynamicSizes() const { return m_dynamic; }
    QString fault() const; // of the first field that cannot be read
    void addTo(Settings &settings) const;
    std::vector<Input> inputs() const;
    void remember() const;

signals:
    void checked();
    void submitted();

private:
    void showMethods();
    void showFields();
    void addField(const Argument &argument, const QString &typed, std::size_t count);
    void takeConfirmedInputs();
    void setCollapsed(bool isCollapsed);
    void applySizes();
    void summarise();
    std::vector<NamedSize> currentSizes() const;

    Document &m_document;
    QComboBox *m_method;
    QWidget *m_sizesBox;
    QLineEdit *m_sizes;
    QLabel *m_summary;
    QPushButton *m_edit;
    QScrollArea *m_scroller;
    QGridLayout *m_grid;
    std::vector<InputField *> m_fields;
    std::optional<DynamicSizes> m_dynamic;
    QString m_sizesFault;
    bool m_isApplyingSizes = false;
};

} // namespace lscope
