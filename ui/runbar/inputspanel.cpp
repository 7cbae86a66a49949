#include "runbar/inputspanel.h"

#include "controls/parts.h"
#include "document/preferences.h"
#include "runbar/inputfield.h"
#include "style/text.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QScrollArea>

namespace lscope {
namespace {

constexpr int spacing = 6;
constexpr int mostRowsInSight = 3;

} // namespace

InputsPanel::InputsPanel(Document &document)
    : m_document(document)
    , m_method(new QComboBox)
    , m_scroller(new QScrollArea)
    , m_grid(makeLayout<QGridLayout>(new QWidget, {}, spacing))
{
    m_method->setObjectName("method");
    m_method->setAccessibleName(tr("Method"));
    m_method->setToolTip(tr("The method to profile"));
    m_method->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_method->setMinimumContentsLength(6);
    m_method->hide();
    m_grid->setHorizontalSpacing(14);
    m_scroller->setWidget(m_grid->parentWidget());
    m_scroller->setWidgetResizable(true);
    m_scroller->setFocusPolicy(Qt::NoFocus);
    m_scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_scroller->setFixedHeight(1);
    auto *row = makeLayout<QHBoxLayout>(this, {}, 10);
    row->addWidget(m_method, 0, Qt::AlignTop);
    row->addWidget(m_scroller, 1, Qt::AlignTop);

    connect(&document, &Document::opened, this, &InputsPanel::showMethods);
    connect(&document, &Document::profiled, this, &InputsPanel::takeConfirmedInputs);
    connect(m_method, &QComboBox::activated, this, &InputsPanel::showFields);
}

void InputsPanel::showMethods()
{
    m_method->clear();
    if (const auto &model = m_document.model()) {
        for (const Method &method : model->methods) {
            if (m_method->count() == 0 || !method.name.starts_with('_'))
                m_method->addItem(toQt(method.name));
        }
        m_method->setCurrentText(preferences::forModel(m_document.file()).method);
    }
    m_method->view()->setMinimumWidth(m_method->view()->sizeHintForColumn(0) + 24);
    m_method->setVisible(m_method->count() > 1);
    showFields();
}

void InputsPanel::showFields()
{
    clearLayout(m_grid);
    m_fields.clear();
    const auto &model = m_document.model();
    if (model && m_method->currentIndex() >= 0) {
        const std::string name = m_method->currentText().toStdString();
        const Method &method = chooseMethod(model->methods, name);
        const auto typed = preferences::forModel(m_document.file()).inputs;
        for (const Argument &argument : method.arguments)
            addField(argument, typed.value(toQt(method.name + '/' + argument.proposal.name)), method.arguments.size());
    } else if (!model) {
        // A saved profile: what it was measured with.
        const std::vector<Input> &inputs = m_document.views()->profile().run.inputs;
        for (const Input &input : inputs)
            addField({{ArgumentType::Kind::Any, {}}, input}, {}, inputs.size());
    }
    const int rows = std::min((static_cast<int>(m_fields.size()) + 1) / 2, mostRowsInSight);
    m_scroller->setFixedHeight(rows == 0 ? 1 : rows * (m_fields.front()->sizeHint().height() + spacing) - spacing);
    emit checked();
}

void InputsPanel::addField(const Argument &argument, const QString &typed, std::size_t count)
{
    auto *field = new InputField(argument, typed);
    const auto index = static_cast<int>(m_fields.size());
    m_grid->addWidget(field, index / 2, index % 2, 1, count == 1 ? 2 : 1);
    m_grid->setColumnStretch(index % 2, 1);
    connect(field, &InputField::checked, this, &InputsPanel::checked);
    connect(field, &InputField::submitted, this, &InputsPanel::submitted);
    setTabOrder(m_fields.empty() ? static_cast<QWidget *>(m_method) : m_fields.back(), field);
    m_fields.push_back(field);
}

void InputsPanel::takeConfirmedInputs()
{
    const std::vector<Input> &inputs = m_document.views()->profile().run.inputs;
    for (std::size_t i = 0; i < std::min(inputs.size(), m_fields.size()); ++i) {
        if (inputs[i].source != InputSource::Given)
            m_fields[i]->setProposal(inputs[i]);
    }
}

QString InputsPanel::fault() const
{
    const auto found =
        std::ranges::find_if(m_fields, [](const InputField *field) { return !field->fault().isEmpty(); });
    return found == m_fields.end() ? QString() : (*found)->fault();
}

void InputsPanel::addTo(Settings &settings) const
{
    settings.method = m_method->currentText().toStdString();
    for (const InputField *field : m_fields) {
        if (!field->typedText().isEmpty())
            settings.inputs.push_back((field->name() + '=' + field->typedText()).toStdString());
    }
}

std::vector<Input> InputsPanel::inputs() const
{
    std::vector<Input> inputs;
    inputs.reserve(m_fields.size());
    for (const InputField *field : m_fields)
        inputs.push_back(field->input());
    return inputs;
}

void InputsPanel::remember() const
{
    if (!m_document.model() || !fault().isEmpty())
        return;
    preferences::ForModel choices = preferences::forModel(m_document.file());
    choices.method = m_method->currentText();
    for (const InputField *field : m_fields) {
        const QString key = choices.method + '/' + field->name();
        if (field->typedText().isEmpty())
            choices.inputs.remove(key);
        else
            choices.inputs[key] = field->typedText();
    }
    preferences::setForModel(m_document.file(), choices);
}

} // namespace lscope
