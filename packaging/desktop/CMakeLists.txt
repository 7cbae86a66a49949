# What makes the window an app on a Linux desktop.
set(data ${CMAKE_INSTALL_DATADIR})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME window)

# AppStream wants a reversed domain name, and the project has no domain.
set(appstream_id local.layerscope.Layerscope)
configure_file(layerscope.metainfo.xml.in ${appstream_id}.metainfo.xml @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${appstream_id}.metainfo.xml DESTINATION ${data}/metainfo)
install(FILES layerscope.desktop DESTINATION ${data}/applications)
install(FILES layerscope-mime.xml DESTINATION ${data}/mime/packages RENAME layerscope.xml)

install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/layerscope.svg DESTINATION ${data}/icons/hicolor/scalable/apps)
install(FILES application-x-layerscope-profile.svg DESTINATION ${data}/icons/hicolor/scalable/mimetypes)
# For desktops that read no SVG. Each is from: rsvg-convert --width SIZE resources/icons/layerscope.svg
foreach(size IN ITEMS 48 128 256)
    install(FILES layerscope-${size}.png DESTINATION ${data}/icons/hicolor/${size}x${size}/apps RENAME layerscope.png)
endforeach()
