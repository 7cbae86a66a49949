#include "runbar/inputfield.h"

#include "base/error.h"
#include "base/files.h"
#include "controls/filedialogs.h"
#include "controls/parts.h"
#include "profile/inputs.h"
#include "style/text.h"
#include "style/theme.h"

#include <QLineEdit>

#include <filesystem>

namespace lscope {
namespace {

QString explanationOf(InputSource source)
{
    switch (source) {
    case InputSource::Given:
        return InputField::tr("You gave this input. Clear the field to go back to the suggested input.");
    case InputSource::File:
        return InputField::tr("The model file records this input.");
    case InputSource::Inferred:
        return InputField::tr("Every size but the batch size is inferred from the model's weights and attributes.");
    case InputSource::Guessed:
        break;
    }
    return InputField::tr("The file does not record this input, so Layerscope chose typical sizes. Type the real ones "
                          "if they differ: every figure depends on them.");
}

void checkFilesExist(const InputSpec &spec)
{
    if (spec.kind == InputSpec::Kind::File) {
        std::error_code error;
        if (!std::filesystem::exists(spec.text, error) && !error)
            throw Error("There is no file " + spec.text + '.', "Check its path.");
        checkReadable(spec.text);
    }
    for (const InputSpec &item : spec.items)
        checkFilesExist(item);
}

} // namespace

InputField::InputField(Argument argument, const QString &typed)
    : m_argument(std::move(argument))
    , m_edit(new QLineEdit)
    , m_source(makeLabel())
    , m_isTyped(!typed.isEmpty())
{
    QLabel *label = makeLabel(fontMetrics().elidedText(name(), Qt::ElideRight, 140), "muted");
    label->setToolTip(plainTooltip(name() + ": " + toQt(toText(m_argument.type))));
    m_edit->setObjectName("input:" + name());
    m_edit->setAccessibleName(tr("Input %1").arg(name()));
    m_edit->setToolTip(plainTooltip(tr("%1: %2\nA tensor is written like float32[1,3,224,224], 8x3x224x224, "
                                       "int64[1,128]:0..30522 or @batch.npy.")
                                        .arg(name(), toQt(toText(m_argument.type)))));
    m_edit->setText(typed);
    setFocusProxy(m_edit);
    setFocusPolicy(Qt::StrongFocus);
    m_source->setObjectName("source:" + name());
    if (m_argument.type.kind == ArgumentType::Kind::Tensor) {
        QAction *choose = m_edit->addAction(Theme::icon("file", &Colors::muted), QLineEdit::TrailingPosition);
        choose->setToolTip(tr("Use real data from a .npy file"));
        connect(choose, &QAction::triggered, this, &InputField::chooseFile);
    }
    auto *row = makeLayout<QHBoxLayout>(this, {}, 6);
    row->addWidget(label);
    row->addWidget(m_edit, 1);
    row->addWidget(m_source, 0, Qt::AlignVCenter);

    connect(m_edit, &QLineEdit::textEdited, this, [this](const QString &text) {
        m_isTyped = !text.trimmed().isEmpty();
        check();
    });
    connect(m_edit, &QLineEdit::returnPressed, this, &InputField::submitted);
    setProposal(m_argument.proposal);
}

QString InputField::name() const
{
    return toQt(m_argument.proposal.name);
}

QString InputField::typedText() const
{
    return m_isTyped ? m_edit->text().trimmed() : QString();
}

Input InputField::input() const
{
    if (!m_isTyped || !m_fault.isEmpty())
        return m_argument.proposal;
    return {m_argument.proposal.name, toText(readInput(m_argument, typedText().toStdString())), InputSource::Given};
}

void InputField::setText(const QString &text)
{
    m_edit->setText(text);
    m_edit->setCursorPosition(0);
    m_isTyped = text != toQt(m_argument.proposal.text);
    check();
}

void InputField::setProposal(const Input &proposal)
{
    m_argument.proposal = proposal;
    m_edit->setPlaceholderText(proposal.text.empty() ? toQt(toText(m_argument.type)) : toQt(proposal.text));
    if (!m_isTyped)
        m_edit->setText(toQt(proposal.text));
    m_edit->setCursorPosition(0);
    check();
}

void InputField::check()
{
    m_fault.clear();
    try {
        if (m_isTyped)
            checkFilesExist(readInput(m_argument, typedText().toStdString()));
    } catch (const Error &error) {
        m_fault = toQt(error.what());
    }
    const InputSource source = m_isTyped ? InputSource::Given : m_argument.proposal.source;
    const bool isMissing = !m_isTyped && m_argument.proposal.text.empty();
    m_source->setText(isMissing ? tr("needed") : source == InputSource::File ? tr("from file") : toQt(nameOf(source)));
    m_source->setToolTip(
        plainTooltip(isMissing ? tr("The file does not say what this input should be.") : explanationOf(source)));
    setStyleProperty(m_source, "role", source == InputSource::Guessed ? "guess" : "tag");
    setStyleProperty(m_edit, "invalid", !m_fault.isEmpty());
    emit checked();
}

void InputField::chooseFile()
{
    askForFileToOpen(this, tr("Choose Input Data"), {tr("NumPy arrays (*.npy)")}, [this](const QString &file) {
        setText(toQt(toText(InputSpec{.kind = InputSpec::Kind::File, .text = file.toStdString()})));
    });
}

} // namespace lscope
