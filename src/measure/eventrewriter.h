#pragma once

#include "measure/capture.h"

namespace lscope {

// Makes a new list of a capture's events, and keeps the device's clock in step with it.
class EventRewriter
{
public:
    explicit EventRewriter(Capture &capture)
        : m_capture(capture)
    {
        m_events.reserve(capture.events.size());
    }

    // On the device's clock, it happens with the old event at this index.
    void add(const Event &event, std::size_t at)
    {
        m_events.push_back(event);
        if (!m_capture.deviceNs.empty())
            m_deviceNs.push_back(m_capture.deviceNs[at]);
        if (!m_capture.idleNs.empty())
            m_idleNs.push_back(m_capture.idleNs[at]);
    }

    void keep(std::size_t at) { add(m_capture.events[at], at); }

    void finish()
    {
        m_capture.events = std::move(m_events);
        m_capture.deviceNs = std::move(m_deviceNs);
        m_capture.idleNs = std::move(m_idleNs);
    }

private:
    Capture &m_capture;
    std::vector<Event> m_events;
    std::vector<std::int64_t> m_deviceNs, m_idleNs;
};

} // namespace lscope
