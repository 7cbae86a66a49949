#include "engine/connection.h"

#include "profile/strings.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

using namespace std::chrono_literals;

std::string_view lastLine(std::string_view text)
{
    text = trimmed(text);
    return trimmed(text.substr(text.rfind('\n') + 1));
}

// A prompt leaves its line open.
bool endsInPrompt(std::string_view output)
{
    const std::string line = lowered(output.substr(output.rfind('\n') + 1));
    const auto asks = {"password", "passphrase", "passcode", "verification code", "(yes/no"};
    return std::ranges::any_of(asks, [&](const char *words) { return contains(line, words); });
}

constexpr const char *logInHint = "Layerscope cannot answer prompts. Set up a key or an agent, or log in once by hand "
                                  "with a shared connection, so that the launcher starts unaided.";

} // namespace

Connection::Connection(const std::vector<std::string> &command, std::string name, Patience patience, const Job &job)
    : m_process(command)
    , m_name(std::move(name))
    , m_patience(patience)
{
    awaitHello(job);
}

void Connection::awaitHello(const Job &job)
{
    const auto start = Clock::now();
    std::optional<std::string> reported;
    while (true) {
        job.throwIfStopped();
        if (const auto hello = receive()) {
            if (const Json version = hello->body.value("protocol", Json()); version != protocolVersion) {
                fail(std::format("speaks protocol {}, and this Layerscope speaks {}", shortened(dumped(version), 20),
                                 protocolVersion),
                     "Install the same version of Layerscope on both sides.");
            }
            m_hasGreeted = true;
            return;
        }
        const auto waited = Clock::now() - start;
        if (waited > 1s && (endsInPrompt(m_process.errorOutput()) || endsInPrompt(m_reader.noise())))
            fail("waits at a prompt", logInHint);
        if (waited > m_patience.atStart && !contains(m_process.errorOutput(), "queued"))
            fail("did not answer", "Run the launcher by hand, followed by: layerscope-cli doctor");
        if (const std::string words = lastWords(); std::exchange(reported, words) != words)
            job.report(std::format("Waiting for {}{}", m_name, words.empty() ? "" : ": " + words));
    }
}

std::optional<Message> Connection::receive()
{
    try {
        if (auto message = m_reader.next())
            return message;
        const auto bytes = m_process.exchange(50ms);
        if (bytes && !bytes->empty())
            m_lastHeard = Clock::now();
        if (bytes) {
            m_reader.add(*bytes);
            if (m_hasGreeted && Clock::now() - m_lastHeard > m_patience.later)
                fail("has stopped answering", "Check the link, and try again.");
            return m_reader.next();
        }
    } catch (const std::invalid_argument &error) {
        fail(std::format("cannot be understood ({})", error.what()),
             "The launcher must pass text on unchanged, without a terminal.");
    }
    const std::string ending = m_process.stop();
    if (m_hasGreeted) {
        fail("ended with " + ending,
             "If the model crashed it, try another input or the CPU. If the link dropped, try again.");
    }
    const std::string words = lowered(m_reader.noise() + m_process.errorOutput());
    const bool isLogIn =
        contains(words, "permission denied (") || contains(words, "host key") || contains(words, "password");
    const bool isMissing = contains(words, "not found") || contains(words, "no such file");
    fail(std::format("ended with {} before Layerscope answered", ending),
         isLogIn     ? logInHint
         : isMissing ? "Put layerscope-cli on the far side's PATH, or give its path there with --remote-cli."
                     : "Run the launcher by hand, followed by: layerscope-cli doctor");
}

Message Connection::call(const Message &request, const Job &job)
{
    m_process.queue(encodeMessage(request));
    m_lastHeard = Clock::now();
    std::optional<Clock::time_point> cancelledAt;
    while (true) {
        if (job.stop.stop_requested() && !cancelledAt) {
            m_process.queue(encodeMessage({{{"call", "cancel"}}, {}}));
            cancelledAt = Clock::now();
        }
        // Where no hook runs, as while a file loads, only ending the process stops it.
        if (cancelledAt && Clock::now() - *cancelledAt > m_patience.afterCancel) {
            m_isBroken = true;
            m_process.stop();
            throw Error::cancelled();
        }
        auto message = receive();
        if (!message)
            continue;
        if (message->body.contains("result"))
            return std::move(*message);
        if (message->body.contains("problem"))
            throw Error(message->body["problem"].get<Problem>());
        if (message->body.contains("progress") && job.onProgress)
            job.onProgress(message->body["progress"].get<Progress>());
    }
}

void Connection::post(const Message &message, const Job &job)
{
    m_process.queue(encodeMessage(message));
    while (m_process.hasUnsent()) {
        job.throwIfStopped();
        receive();
    }
}

bool Connection::isAlive()
{
    while (!m_isBroken) {
        const auto bytes = m_process.exchange(0ms);
        m_isBroken = !bytes;
        if (!bytes || bytes->empty())
            break;
        m_reader.add(*bytes);
    }
    return !m_isBroken;
}

std::string Connection::lastWords() const
{
    const std::string noise = m_reader.noise();
    const std::string_view errors = lastLine(m_process.errorOutput());
    return printable(shortened(errors.empty() && !m_hasGreeted ? lastLine(noise) : errors, 200));
}

void Connection::fail(const std::string &what, const std::string &hint)
{
    m_isBroken = true;
    const std::string words = lastWords();
    m_process.stop();
    std::string message = std::format("{} {}{}", m_name, what, words.empty() ? "." : ": " + words);
    if (message.starts_with("the "))
        message.front() = 'T';
    throw Error(message, hint, m_reader.noise() + m_process.errorOutput());
}

} // namespace lscope
