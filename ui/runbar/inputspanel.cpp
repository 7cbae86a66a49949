#include "runbar/inputspanel.h"

#include "controls/parts.h"
#include "document/preferences.h"
#include "profile/dimension.h"
#include "profile/inputs.h"
#include "runbar/inputfield.h"
#include "style/text.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QScrollArea>

namespace lscope {
namespace {

constexpr int spacing = 6;
constexpr int mostRowsInSight = 3;

} // namespace

InputsPanel::InputsPanel(Document &document)
    : m_document(document)
    , m_method(new QComboBox)
    , m_sizesBox(new QWidget)
    , m_sizes(new QLineEdit)
    , m_summary(new ElidedLabel("muted"))
    , m_edit(makeLink(tr("Edit inputs")))
    , m_scroller(new QScrollArea)
    , m_grid(makeLayout<QGridLayout>(new QWidget, {}, spacing))
{
    m_method->setObjectName("method");
    m_method->setAccessibleName(tr("Method"));
    m_method->setToolTip(tr("The method to profile"));
    m_method->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_method->setMinimumContentsLength(6);
    m_method->hide();
    m_sizes->setObjectName("sizes");
    m_sizes->setAccessibleName(tr("Dynamic sizes"));
    m_sizes->setToolTip(tr("The export's dynamic sizes. Each one applies to every input that uses it."));
    m_sizes->setFixedWidth(fontMetrics().horizontalAdvance('x') * 26);
    auto *sizes = makeLayout<QHBoxLayout>(m_sizesBox, {}, spacing);
    sizes->addWidget(makeLabel(tr("Sizes"), "muted"));
    sizes->addWidget(m_sizes);
    m_summary->setObjectName("inputsSummary");
    for (QWidget *part : std::initializer_list<QWidget *>{m_sizesBox, m_summary, m_edit})
        part->hide();
    m_grid->setHorizontalSpacing(14);
    m_scroller->setWidget(m_grid->parentWidget());
    m_scroller->setWidgetResizable(true);
    m_scroller->setFocusPolicy(Qt::NoFocus);
    m_scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_scroller->setFixedHeight(1);
    auto *row = makeLayout<QHBoxLayout>(this, {}, 10);
    row->addWidget(m_method, 0, Qt::AlignTop);
    row->addWidget(m_sizesBox, 0, Qt::AlignTop);
    row->addWidget(m_summary, 1);
    row->addWidget(m_edit);
    row->addWidget(m_scroller, 1, Qt::AlignTop);

    connect(&document.source(), &Source::opened, this, &InputsPanel::showMethods);
    connect(&document.experiments(), &Experiments::profiled, this, &InputsPanel::takeConfirmedInputs);
    connect(m_method, &QComboBox::activated, this, &InputsPanel::showFields);
    connect(m_sizes, &QLineEdit::textEdited, this, &InputsPanel::applySizes);
    connect(m_sizes, &QLineEdit::returnPressed, this, &InputsPanel::submitted);
    connect(m_edit, &QPushButton::clicked, this, [this] {
        setCollapsed(false);
        m_fields.front()->setFocus();
    });
}

void InputsPanel::showMethods()
{
    m_method->clear();
    if (const auto &model = m_document.source().model()) {
        for (const Method &method : model->methods) {
            if (m_method->count() == 0 || !method.name.starts_with('_'))
                m_method->addItem(toQt(method.name));
        }
        m_method->setCurrentText(preferences::forModel(m_document.source().file()).method);
    }
    m_method->view()->setMinimumWidth(m_method->view()->sizeHintForColumn(0) + 24);
    m_method->setVisible(m_method->count() > 1);
    showFields();
}

void InputsPanel::showFields()
{
    clearLayout(m_grid);
    m_fields.clear();
    m_dynamic.reset();
    const auto &model = m_document.source().model();
    if (model && m_method->currentIndex() >= 0) {
        const std::string name = m_method->currentText().toStdString();
        const Method &method = chooseMethod(model->methods, name);
        m_dynamic = method.dynamicSizes;
        const auto typed = preferences::forModel(m_document.source().file()).inputs;
        for (const Argument &argument : method.arguments)
            addField(argument, typed.value(toQt(method.name + '/' + argument.proposal.name)), method.arguments.size());
    } else if (!model && !m_document.source().isScript()) {
        // A saved profile: what it was measured with.
        const std::vector<Input> &inputs = m_document.results().profile()->run.inputs;
        for (const Input &input : inputs)
            addField({{ArgumentType::Kind::Any, {}}, input}, {}, inputs.size());
    }
    const int rows = std::min((static_cast<int>(m_fields.size()) + 1) / 2, mostRowsInSight);
    m_scroller->setFixedHeight(rows == 0 ? 1 : rows * (m_fields.front()->sizeHint().height() + spacing) - spacing);
    m_sizesBox->setVisible(m_dynamic && !m_dynamic->sizes.empty());
    summarise();
    setCollapsed(m_document.results().views() != nullptr);
}

bool InputsPanel::isShort() const
{
    return m_scroller->isHidden() || (m_fields.size() <= 1 && m_sizesBox->isHidden());
}

void InputsPanel::setCollapsed(bool isCollapsed)
{
    isCollapsed = isCollapsed && (m_fields.size() > 1 || !m_sizesBox->isHidden()) && fault().isEmpty();
    m_summary->setVisible(isCollapsed);
    m_edit->setVisible(isCollapsed && m_document.source().model());
    m_scroller->setHidden(isCollapsed);
    emit checked();
}

std::vector<NamedSize> InputsPanel::currentSizes() const
{
    std::vector<std::string> texts;
    std::ranges::transform(inputs(), std::back_inserter(texts), &Input::text);
    return m_dynamic ? sizesIn(*m_dynamic, texts) : std::vector<NamedSize>();
}

void InputsPanel::summarise()
{
    const QString text = toQt(inputsText(inputs()));
    m_summary->setText(text);
    m_summary->setToolTip(plainTooltip(text.left(1000)));
    if (!m_isApplyingSizes) {
        m_sizes->setText(toQt(toText(currentSizes())));
        m_sizes->setCursorPosition(0);
        m_sizesFault.clear();
    }
    setStyleProperty(m_sizes, "invalid", !m_sizesFault.isEmpty());
    emit checked();
}

void InputsPanel::applySizes()
{
    const QScopedValueRollback applying(m_isApplyingSizes, true);
    m_sizesFault.clear();
    try {
        const std::vector<NamedSize> sizes = parseNamedSizes(m_sizes->text().toStdString(), currentSizes());
        for (std::size_t index = 0; m_dynamic && index < std::min(m_fields.size(), m_dynamic->dimensions.size());
             ++index) {
            std::string text = withDimensionsNamed(m_fields[index]->input().text, m_dynamic->dimensions[index]);
            for (const NamedSize &size : sizes)
                text = withDimension(text, size.name, size.value).value_or(text);
            const QSignalBlocker quiet(m_fields[index]);
            m_fields[index]->setText(toQt(text));
        }
    } catch (const Error &error) {
        m_sizesFault = toQt(error.problem().message + ' ' + error.problem().hint);
    }
    summarise();
}

void InputsPanel::addField(const Argument &argument, const QString &typed, std::size_t count)
{
    auto *field = new InputField(argument, typed);
    const auto index = static_cast<int>(m_fields.size());
    m_grid->addWidget(field, index / 2, index % 2, 1, count == 1 ? 2 : 1);
    m_grid->setColumnStretch(index % 2, 1);
    connect(field, &InputField::checked, this, &InputsPanel::summarise);
    connect(field, &InputField::submitted, this, &InputsPanel::submitted);
    setTabOrder(m_fields.empty() ? static_cast<QWidget *>(m_method) : m_fields.back(), field);
    m_fields.push_back(field);
}

void InputsPanel::takeConfirmedInputs()
{
    const std::vector<Input> &inputs = m_document.results().profile()->run.inputs;
    for (std::size_t i = 0; i < std::min(inputs.size(), m_fields.size()); ++i) {
        if (inputs[i].source != InputSource::Given)
            m_fields[i]->setProposal(inputs[i]);
    }
    setCollapsed(true);
}

QString InputsPanel::fault() const
{
    const auto found =
        std::ranges::find_if(m_fields, [](const InputField *field) { return !field->fault().isEmpty(); });
    return found == m_fields.end() ? m_sizesFault : (*found)->fault();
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
    if (!m_document.source().model() || !fault().isEmpty())
        return;
    preferences::ForModel choices = preferences::forModel(m_document.source().file());
    choices.method = m_method->currentText();
    for (const InputField *field : m_fields) {
        const QString key = choices.method + '/' + field->name();
        if (field->typedText().isEmpty())
            choices.inputs.remove(key);
        else
            choices.inputs[key] = field->typedText();
    }
    preferences::setForModel(m_document.source().file(), choices);
}

} // namespace lscope
