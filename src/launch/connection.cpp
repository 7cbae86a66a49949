#include "launch/connection.h"

#include "base/strings.h"
#include "profile/profilefile.h"

#include <algorithm>
#include <format>
#include <utility>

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

// Slurm says "queued and waiting for resources", and later "has been allocated resources".
bool isQueued(std::string_view output)
{
    const std::size_t at = output.rfind("queued");
    return at != std::string_view::npos && !contains(output.substr(at), "allocated");
}

constexpr const char *logInHint = "Layerscope cannot answer prompts. Set up a key or an agent, or log in once by hand "
                                  "with a shared connection, so that the launcher starts without a prompt.";

} // namespace

Connection::Connection(const std::vector<std::string> &command, std::string name, Timeouts timeouts, const Job &job)
    : m_process(command)
    , m_name(std::move(name))
    , m_timeouts(timeouts)
{
    awaitHello(job);
}

void Connection::awaitHello(const Job &job)
{
    const auto start = Clock::now();
    auto lastQueued = start;
    std::optional<std::string> reported;
    while (true) {
        job.throwIfStopped();
        if (const auto hello = receive()) {
            if (hello->body != greeting()) {
                const auto versionIn = [](const Json &body) {
                    return shortened(std::format("{} with protocol {}", dumped(body.value("version", Json())),
                                                 dumped(body.value("protocol", Json()))),
                                     60);
                };
                fail(std::format("is Layerscope {}, and this is {}", versionIn(hello->body), versionIn(greeting())),
                     "Install the same version of Layerscope on both machines.");
            }
            m_hasGreeted = true;
            return;
        }
        const auto waited = Clock::now() - start;
        if (waited > 1s && (endsInPrompt(m_process.errorOutput()) || endsInPrompt(m_reader.noise())))
            fail("waits at a prompt", logInHint);
        if (isQueued(m_process.errorOutput()))
            lastQueued = Clock::now();
        if (Clock::now() - lastQueued > m_timeouts.atStart)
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
        if (const auto bytes = m_process.exchange(50ms)) {
            m_reader.add(*bytes);
            auto message = m_reader.next();
            // Only messages are signs of life: a launcher can go on printing long after the far side is gone.
            if (message || (!bytes->empty() && m_reader.isInMessage()))
                m_lastHeard = Clock::now();
            if (m_hasGreeted && Clock::now() - m_lastHeard > m_timeouts.later)
                fail("has stopped answering", "Check the connection, and try again.");
            return message;
        }
    } catch (const std::invalid_argument &error) {
        fail(std::format("cannot be understood ({})", error.what()),
             "The launcher must pass text on unchanged, without a terminal.");
    }
    const std::string ending = m_process.stop();
    if (m_hasGreeted) {
        fail("ended with " + ending,
             "If the model crashed the process, try another input or the CPU. If the connection dropped, try again.");
    }
    const std::string words = lowered(m_reader.noise() + m_process.errorOutput());
    const bool isLogIn =
        contains(words, "permission denied (") || contains(words, "host key") || contains(words, "password");
    const bool isMissing = contains(words, "not found") || contains(words, "no such file");
    const std::string what = std::format("ended with {} before Layerscope answered", ending);
    if (isLogIn)
        fail(what, logInHint);
    throw NotStarted(giveUp(
        what, isMissing ? "Put layerscope-cli on the remote machine's PATH, or give its path there with --remote-cli."
                        : "Run the launcher by hand, followed by: layerscope-cli doctor"));
}

Message Connection::call(const Message &request, const Job &job, const ScriptListener *listener)
{
    m_process.queue(encodeMessage(request));
    m_lastHeard = Clock::now();
    std::optional<Clock::time_point> cancelledAt;
    bool hasAsked = false;
    while (true) {
        if (job.stop.stop_requested() && !std::exchange(hasAsked, true))
            m_process.queue(encodeMessage({{{"call", "cancel"}}, {}}));
        if (hasAsked && !cancelledAt && (listener == nullptr || job.force.stop_requested())) {
            if (listener) // the second one forces
                m_process.queue(encodeMessage({{{"call", "cancel"}}, {}}));
            cancelledAt = Clock::now();
        }
        // Where no hook runs, as while a file loads, only ending the process stops it.
        if (cancelledAt && Clock::now() - *cancelledAt > m_timeouts.afterCancel) {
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
        if (message->body.contains("saved") && listener != nullptr && listener->onSaved)
            listener->onSaved(decodeProfile(message->data, "from " + m_name));
        if (message->body.contains("output") && listener != nullptr)
            listener->onOutput(std::move(message->data));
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
    constexpr int mostReads = 32; // more than a pipe holds, but a launcher may print for ever
    for (int reads = 0; reads < mostReads && !m_isBroken; ++reads) {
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

Problem Connection::giveUp(const std::string &what, const std::string &hint)
{
    m_isBroken = true;
    const std::string words = lastWords();
    m_process.stop();
    std::string message = std::format("{} {}{}", m_name, what, words.empty() ? "." : ": " + words);
    if (message.starts_with("the "))
        message.front() = 'T';
    return {.message = message, .hint = hint, .details = m_reader.noise() + m_process.errorOutput()};
}

void Connection::fail(const std::string &what, const std::string &hint)
{
    throw Error(giveUp(what, hint));
}

} // namespace lscope
