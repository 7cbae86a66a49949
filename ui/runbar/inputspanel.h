#pragma once

#include "document/document.h"

#include <QWidget>

class QComboBox;
class QGridLayout;
class QScrollArea;

namespace lscope {

class InputField;

// The method, and one field for each of its arguments. What the user types is remembered by model.
class InputsPanel : public QWidget
{
    Q_OBJECT

public:
    explicit InputsPanel(Document &document);

    std::size_t fieldCount() const { return m_fields.size(); }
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

    Document &m_document;
    QComboBox *m_method;
    QScrollArea *m_scroller;
    QGridLayout *m_grid;
    std::vector<InputField *> m_fields;
};

} // namespace lscope
